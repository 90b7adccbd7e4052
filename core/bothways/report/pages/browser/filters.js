// Which pairs the address asks for. The address is the only state, so links, Back and reload all agree.
const setup = JSON.parse(byId("setup").textContent);
const pairs = JSON.parse(byId("listed").textContent);

// Most of a page is its outputs and replies. Parsing them at the first need lets the page open sooner.
function loadTexts() {
  if (pairs[0]?.presentations) return;
  JSON.parse(byId("texts").textContent).forEach((texts, place) => Object.assign(pairs[place], texts));
}

const readAddress = () => new URLSearchParams(location.hash.slice(1));
const criterionIn = (address) => Math.max(0, setup.criteria.indexOf(address.get("criterion")));
// An output that made no pair has one result for all criteria.
const resultOf = (pair, criterion) => pair.results[criterion] ?? pair.results[0];

// A pair's values for a filter. Some belong to the pair, and some to its result on a criterion.
function valuesOf(pair, criterion, name) {
  const values = resultOf(pair, criterion)[name] ?? pair[name] ?? [];
  return Array.isArray(values) ? values : [values];
}

// Words, or phrases in quotation marks, as patterns that match them literally.
function searchTerms(address) {
  const terms = [...(address.get("search") ?? "").matchAll(/"([^"]+)"|\S+/g)].map(([word, phrase]) => phrase ?? word);
  return terms.sort((a, b) => b.length - a.length).map((term) => term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
}

function searchedTexts(pair, criterion) {
  const reasons = (pair.presentations[criterion] ?? []).flatMap((each) => [each, ...(each?.members ?? [])]);
  const { id, task, reference, context, baseline, candidate, baseline_context, candidate_context } = pair;
  return [id, task, reference, context, baseline, candidate, baseline_context, candidate_context]
    .concat(reasons.map((each) => each?.reasons))
    .filter(Boolean);
}

// The pairs that pass every filter, and for each filter how many each value would leave, given the other filters.
function select(address) {
  const criterion = criterionIn(address);
  const terms = searchTerms(address).map((term) => new RegExp(term, "iu"));
  if (terms.length) loadTexts();
  const active = setup.filters.map(({ name }) => [name, address.get(name)]).filter(([, value]) => value);
  const counts = new Map(setup.filters.map(({ name }) => [name, new Map()]));
  const found = pairs.filter((pair) => {
    const missed = active.filter(([name, value]) => !valuesOf(pair, criterion, name).includes(value));
    if (missed.length > 1) return false;
    const texts = terms.length ? searchedTexts(pair, criterion) : [];
    if (!terms.every((term) => texts.some((text) => term.test(text)))) return false;
    for (const [name, tally] of counts) {
      if (missed.length && missed[0][0] !== name) continue;
      tally.set("", (tally.get("") ?? 0) + 1);
      for (const value of valuesOf(pair, criterion, name)) tally.set(value, (tally.get(value) ?? 0) + 1);
    }
    return !missed.length;
  });
  // Without criteria, the pairs are in this order already.
  if (setup.criteria.length) found.sort((a, b) => rankOf(a, criterion) - rankOf(b, criterion));
  return { found, counts };
}

const rankOf = (pair, criterion) => setup.order.indexOf(resultOf(pair, criterion).outcome[0]);

// Tasks that open with the same system prompt would all read alike in the list.
const SHORTEST_COMMON_START = 60;
let sortedTasks;

function distinctPart(task) {
  if (task.length <= SHORTEST_COMMON_START) return task;
  sortedTasks ??= [...new Set(pairs.map((pair) => pair.task ?? ""))].sort();
  const place = sortedTasks.indexOf(task);
  const common = Math.max(
    ...[sortedTasks[place - 1] ?? "", sortedTasks[place + 1] ?? ""].map((other) => {
      let length = 0;
      while (length < task.length && task[length] === other[length]) length++;
      return length;
    }),
  );
  if (common < SHORTEST_COMMON_START) return task;
  // Back to the start of the line or sentence if that is near, and otherwise by a few words.
  const before = task.slice(common - SHORTEST_COMMON_START, common);
  const lead = (/.*(?:\n|[.?!] )(.*)$/s.exec(before) ?? /.{35}\S*\s(.*)$/s.exec(before))?.[1] ?? before.slice(-20);
  return `… ${task.slice(common - lead.length)}`;
}
