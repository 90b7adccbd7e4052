// Nobody reads a pair this quickly, so an answer within this time is the second half of a double press.
const READING_MS = 400;
// How often the page renews its claim on the pair, and learns of labels from elsewhere.
const HEARTBEAT_MS = 10_000;

const buttons = [...document.querySelectorAll("nav button")];
const visit = crypto.randomUUID();
// Each answer of this visit with the one that it replaced, for undo.
const answered = [];
let reviewer = sessionStorage.getItem(location.hash);
let run, state, readingTimer;
let [busy, reading] = [false, false];
// What to say once the reviewer has finished.
let farewell = null;

async function ask(method, path, body) {
  const headers = { "X-Token": location.hash.slice(1), "X-Visit": visit };
  if (reviewer) headers["X-Reviewer"] = encodeURIComponent(reviewer);
  const reply = await fetch(path, { method, headers, body: JSON.stringify(body), keepalive: true }).catch(() => {
    throw new Error("bothways does not answer. Run `bothways review` again and open its new link.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

const get = (path) => ask("GET", `/pairs/${path}`);

async function save(index, answer, replaces) {
  byId("saving").hidden = false;
  try {
    return await ask("PUT", `/pairs/${index}`, { answer, replaces });
  } finally {
    byId("saving").hidden = true;
  }
}

async function label(answer) {
  const step = { index: state.index, answer, replaces: state.pair.answer };
  const next = await save(step.index, answer, step.replaces);
  answered.push(step);
  return next;
}

async function undo() {
  const { index, answer, replaces } = answered.at(-1);
  await save(index, replaces, answer);
  answered.pop();
  return get(index);
}

async function finish() {
  const { others } = await ask("POST", "/close");
  const next = others ? "The review stays open for the others." : "The terminal says what to run next.";
  farewell = `Your labels are saved. ${next}`;
  return { ...state, pair: null };
}

const canAnswer = () => state.pair && !reading;
const actions = {
  a: { run: () => label("A"), possible: canAnswer },
  t: { run: () => label("TIE"), possible: canAnswer },
  b: { run: () => label("B"), possible: canAnswer },
  r: { run: () => label(null), possible: () => state.pair?.answer },
  u: { run: undo, possible: () => answered.length },
  arrowleft: { run: () => get(`before/${state.index}`), possible: () => state.index },
  arrowright: {
    run: () => get(state.pair ? `after/${state.index}` : "open"),
    possible: () => state.pair || (state.left && !state.decision),
  },
  f: { run: finish, possible: () => true },
};

function ending() {
  if (farewell) return farewell;
  if (state.decision) return `The decision is: ${state.decision.replace("_", " ")}. No more labels are needed. Press F to finish.`;
  if (!state.left) return "Nothing is left for you to label. Press F to finish.";
  return "The rest were skipped, or are with other reviewers. Press → for those that are free, or F to finish.";
}

function show(next) {
  const before = state;
  state = next;
  const { pair } = state;
  if (pair?.number !== before?.pair?.number) {
    const output = (slot) => ({ name: `Output ${slot.toUpperCase()}`, text: pair[slot], context: pair[`${slot}_context`] });
    byId("pair").replaceChildren(pair ? pairViewer({ ...pair, outputs: ["a", "b"].map(output) }) : "");
    scrollTo(0, 0);
  }
  if (state.index !== before?.index) startReading();
  drawControls();
}

function startReading() {
  reading = true;
  clearTimeout(readingTimer);
  readingTimer = setTimeout(() => {
    reading = false;
    drawControls();
  }, READING_MS);
}

function drawControls() {
  const { total, pairs, left, pair, decision } = state;
  const parts = [pair && `Pair ${pair.number} of ${pairs}`, `${total - left} labelled`, decision && `decided: ${decision}`];
  setText("status", parts.filter(Boolean).join(" · "));
  setText("who", `Run ${run} · Reviewer: ${reviewer}`);
  setText("question", pair?.question ? `Which is better on ${pair.question}` : "Which output answers the task better?");
  setText("end", ending());
  Object.assign(document.querySelector("progress"), { hidden: false, value: (total - left) / total });
  [byId("start").hidden, byId("end").hidden, byId("question").hidden] = [true, Boolean(pair), !pair];
  document.querySelector("nav").hidden = false;
  for (const button of buttons) {
    const { key, answer } = button.dataset;
    button.disabled = Boolean(farewell) || !actions[key].possible();
    if (answer) button.ariaPressed = answer === pair?.answer;
  }
}

// Setting an unchanged text would make a screen reader say it again.
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

// Keys pressed meanwhile are dropped: they would label a pair that nobody has seen.
async function act(step) {
  if (busy) return;
  busy = true;
  try {
    show(await step());
    setText("problem", "");
  } catch (error) {
    setText("problem", `${state ? "Not done. " : ""}${error.message}`);
    await catchUp();
  } finally {
    busy = false;
  }
}

// Stays on the pair, and takes in what has changed elsewhere.
async function catchUp() {
  const asked = state;
  const fresh = asked && !farewell && (await get(asked.index).catch(() => null));
  if (fresh && state === asked) show(fresh);
}

// A Latin letter counts wherever the layout puts it. Under another script, the key's place counts.
function keyOf({ key, code }) {
  return /^([a-z]|Arrow\w+)$/i.test(key) ? key.toLowerCase() : /^[ -~]$/.test(key) ? null : /^Key(.)$/.exec(code)?.[1].toLowerCase();
}

for (const button of buttons) {
  button.addEventListener("click", (event) => {
    // The space bar, meant to scroll, would otherwise press it again.
    button.blur();
    if (event.detail < 2) act(actions[button.dataset.key].run);
  });
}
addEventListener("keydown", (event) => {
  if (!state || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  buttons.find((button) => button.dataset.key === keyOf(event))?.click();
});
byId("start").addEventListener("submit", (event) => {
  event.preventDefault();
  reviewer = byId("name").value.trim();
  sessionStorage.setItem(location.hash, reviewer);
  act(() => get("open"));
});
// A new link to the same port differs only in its token, and would not load by itself.
addEventListener("hashchange", () => location.reload());
addEventListener("pagehide", () => farewell || ask("POST", "/leave").catch(() => {}));
addEventListener("pageshow", (event) => event.persisted && location.reload());
setInterval(() => busy || catchUp(), HEARTBEAT_MS);

try {
  const about = await ask("GET", "/about");
  run = about.run;
  setText("who", `Run ${run}`);
  setText("about", about.about);
  byId("name").value = about.reviewer;
  byId("start").hidden = Boolean(reviewer);
  reviewer ? act(() => get("open")) : byId("name").focus();
} catch (error) {
  setText("problem", error.message);
}
