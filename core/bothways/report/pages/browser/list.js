// The controls and the list of pairs, drawn from the address.
const PAGE = 25;
const [list, earlier, more, searchBox] = ["list", "earlier", "more", "search"].map(byId);
// What is drawn: the address without its open pair, the pairs that it selects, and those of them in the list.
let drawn = { filters: null, found: [], from: 0, to: 0 };

function go(changes, { replace = false } = {}) {
  const address = readAddress();
  for (const [name, value] of Object.entries(changes)) value ? address.set(name, value) : address.delete(name);
  history[replace ? "replaceState" : "pushState"](null, "", `#${address}`);
  follow();
}

function follow() {
  const address = readAddress();
  const wanted = address.get("pair");
  address.delete("pair");
  if (drawn.filters !== `${address}`) {
    const { found, counts } = select(address);
    const terms = searchTerms(address);
    const sought = terms.length ? new RegExp(terms.join("|"), "giu") : null;
    drawn = { filters: `${address}`, found, sought, criterion: criterionIn(address) };
    drawControls(address, counts);
    listFrom(0);
  }
  const place = drawn.found.findIndex((pair) => pair.key === wanted);
  if (place >= 0 && (place < drawn.from || place >= drawn.to)) listFrom(place - (place % PAGE));
  for (const [index, row] of [...list.children].entries()) setOpen(row, drawn.from + index === place);
  byId("absent").hidden = !wanted || place >= 0;
}

function drawControls(address, counts) {
  for (const { name, options, onlyWhenSet } of setup.filters) {
    const [control, tally, chosen] = [byId(name), counts.get(name), address.get(name) ?? ""];
    const words = new Map([["", "All"], ...(options ?? [...tally.keys()].filter(Boolean).sort().map((each) => [each, each]))]);
    if (!words.has(chosen)) words.set(chosen, chosen);
    const offered = [...words].filter(([value]) => !value || value === chosen || tally.has(value));
    control.replaceChildren(...offered.map(([value, text]) => new Option(`${text} (${(tally.get(value) ?? 0).toLocaleString("en")})`, value)));
    control.value = chosen;
    control.parentElement.hidden = onlyWhenSet && !chosen;
  }
  if (setup.criteria.length) byId("criterion").selectedIndex = drawn.criterion;
  if (searchBox.value !== (address.get("search") ?? "")) searchBox.value = address.get("search") ?? "";
  byId("clear").hidden = ![...address.values()].some(Boolean);
}

function listFrom(place) {
  list.replaceChildren();
  [drawn.from, drawn.to] = [place, place];
  extend(place, place + PAGE);
}

// Widens the list to these places, and returns the first row that it added.
function extend(from, to) {
  const rows = (start, end) => drawn.found.slice(start, end).map((pair, index) => pairRow(pair, start + index));
  const [above, below] = [rows(from, drawn.from), rows(drawn.to, to)];
  list.prepend(...above);
  list.append(...below);
  [drawn.from, drawn.to] = [from, Math.min(to, drawn.found.length)];
  [earlier.hidden, more.hidden] = [from === 0, drawn.to === drawn.found.length];
  const [shown, total] = [drawn.to - from, drawn.found.length].map((number) => number.toLocaleString("en"));
  byId("found").textContent = drawn.found.length ? `Showing ${shown} of ${total}.` : "No pair matches.";
  return above[0] ?? below[0];
}

function pairRow(pair, place) {
  const matchup = setup.matchups[pair.matchup ?? 0];
  const excerpt = distinctPart(pair.task ?? "").slice(0, 200);
  const marked = (text) => new Passage(text, { sought: drawn.sought }).marked();
  const onclick = (event) => {
    event.preventDefault();
    // Closing the pair above would otherwise pull this row from under the pointer.
    const top = summary.getBoundingClientRect().top;
    go({ pair: row.open ? null : pair.key });
    scrollBy(0, summary.getBoundingClientRect().top - top);
  };
  const summary = make(
    "summary",
    { onclick },
    badge(resultOf(pair, drawn.criterion).outcome[0], matchup),
    make("span.task", { dir: direction(excerpt) }, marked(excerpt)),
    make("span.quiet.id", {}, matchup.title ?? marked(pair.id ?? "")),
  );
  const row = make("details.pair", { place }, summary);
  return row;
}

function setOpen(row, open) {
  if (row.open === open) return;
  row.open = open;
  row.querySelector(".body")?.remove();
  if (open) row.append(make("div.body", {}, pairBody(drawn.found[row.place], drawn.criterion, drawn.sought), steps(row)));
}

function steps(row) {
  const step = (words, pair) => {
    const onclick = () => {
      go({ pair: pair?.key });
      reveal(list.querySelector(".pair[open]") ?? row);
    };
    return make("button", { type: "button", onclick }, words);
  };
  const [before, after] = [drawn.found[row.place - 1], drawn.found[row.place + 1]];
  return make("p.steps", {}, before && step("Previous pair", before), after && step("Next pair", after), step("Close"));
}

function reveal(node) {
  node.scrollIntoView();
  (node.querySelector(":scope > summary, :scope > h2") ?? node).focus({ preventScroll: true });
}

const revealPairs = () => reveal(list.querySelector(".pair[open]") ?? byId("pairs"));

for (const control of document.querySelectorAll("search select")) {
  control.addEventListener("change", () => go({ [control.id]: control.value, pair: null }));
}
// One search is one step in the history, however many letters it has.
searchBox.addEventListener("input", () => go({ search: searchBox.value, pair: null }, { replace: readAddress().has("search") }));
earlier.addEventListener("click", () => reveal(extend(Math.max(0, drawn.from - PAGE), drawn.to)));
more.addEventListener("click", () => extend(drawn.from, drawn.to + PAGE).querySelector("summary").focus());
addEventListener("click", (event) => {
  const target = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // A link to a section leaves the filters as they are.
  if (!target.includes("=")) return reveal(byId(target.slice(1)));
  history.pushState(null, "", target);
  follow();
  revealPairs();
});
addEventListener("hashchange", follow);
follow();
if (location.hash.includes("=")) revealPairs();
