const find = (selector) => document.querySelector(selector);
const buttons = [...document.querySelectorAll("button")];
// What each answer of this visit replaced, for undo.
const replaced = [];
let state;
let busy = false;
let closed = false;

async function ask(method, path, body) {
  const headers = { "X-Token": location.hash.slice(1) };
  const reply = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("bothways does not answer. Run `bothways review` again and open its new link.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

const open = (index) => ask("GET", `/pairs/${index}`);

async function label(answer) {
  const next = await ask("PUT", `/pairs/${state.index}`, { answer });
  replaced.push({ index: state.index, answer: state.pair.answer });
  return next;
}

async function undo() {
  const { index, answer } = replaced.at(-1);
  await ask("PUT", `/pairs/${index}`, { answer });
  replaced.pop();
  return open(index);
}

async function finish() {
  const last = await ask("POST", "/close");
  closed = true;
  return last;
}

const actions = {
  a: { run: () => label("A"), possible: () => state.pair },
  t: { run: () => label("TIE"), possible: () => state.pair },
  b: { run: () => label("B"), possible: () => state.pair },
  u: { run: undo, possible: () => replaced.length },
  arrowleft: { run: () => open(state.index - 1), possible: () => state.index },
  arrowright: { run: () => open(state.pair ? state.index + 1 : "open"), possible: () => state.pair || state.left },
  f: { run: finish, possible: () => true },
};

function ending() {
  if (closed) return "Your labels are saved. The terminal says what to run next.";
  return state.left ? "Press → for the pairs that you skipped, or F to finish." : "Every pair has a label. Press F to finish.";
}

function draw() {
  const { index, total, left, pair } = state;
  find("#status").textContent = `${pair ? `Pair ${index + 1} of ${total} · ` : ""}${total - left} labelled`;
  find("progress").value = (total - left) / total;
  find("#pair").hidden = !pair;
  find("#end").hidden = Boolean(pair);
  find("#end").textContent = ending();
  for (const part of ["task", "reference", "a", "b"]) find(`#${part}`).textContent = pair?.[part] ?? "";
  for (const button of buttons) {
    const { key, answer } = button.dataset;
    button.disabled = closed || !actions[key].possible();
    if (answer) button.ariaPressed = answer === pair?.answer;
  }
  scrollTo(0, 0);
}

// Keys pressed meanwhile are dropped: they would label a pair that nobody has seen.
async function act(run) {
  if (busy) return;
  busy = true;
  try {
    state = await run();
    find("#problem").textContent = "";
    draw();
  } catch (error) {
    find("#problem").textContent = `${state ? "Not done. " : ""}${error.message}`;
  } finally {
    busy = false;
  }
}

for (const button of buttons) {
  button.addEventListener("click", (event) => {
    // Else the space bar, meant to scroll, would press it again.
    button.blur();
    if (state && event.detail < 2) act(actions[button.dataset.key].run);
  });
}
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  buttons.find((button) => button.dataset.key === event.key.toLowerCase())?.click();
});
// A new link to the same port differs only in its token, and would not load by itself.
addEventListener("hashchange", () => location.reload());
act(() => open("open"));
