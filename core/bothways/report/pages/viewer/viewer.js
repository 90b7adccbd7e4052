// The pair viewer of the report, the ranking and the review page.

// What stays in view at each end of a fold, and the least that is worth folding, in characters.
const KEPT_AROUND_CHANGE = 160;
const KEPT_OF_TASK = 450;
const SHORTEST_FOLD = 400;
// A short line takes as much room as this many characters.
const LINE_ROOM = 50;
// These hold for every pair that the reader opens.
const viewerChoices = { raw: false, differences: true };

// `pair` is {task, reference, context, outputs: [{name, text, context}, {name, text, context}]}.
function pairViewer(pair, sought = null) {
  const body = make("div");
  const draw = () => {
    const options = { raw: viewerChoices.raw, sought };
    const side = (part, suffix) => pair.outputs.map((each) => ({ name: each.name + suffix, text: each[part] ?? "" }));
    const parts = [
      sharedText("Task", pair.task, options),
      pair.context && sharedText("Context", pair.context, options),
      pair.reference && sharedText("Reference", pair.reference, options),
      pair.outputs.some((output) => output.context) &&
        make("div.contexts", {}, side("context", ": context").map(({ name, text }) => sharedText(name, text, options))),
      pair.outputs.length && sideBySide(side("text", ""), options),
    ];
    body.replaceChildren(...parts.filter(Boolean));
  };
  const choice = (name, words) => {
    const onchange = (event) => {
      viewerChoices[name] = event.target.checked;
      draw();
    };
    return make("label", {}, make("input", { type: "checkbox", checked: viewerChoices[name], onchange }), words);
  };
  draw();
  const choices = make("div.choices", {}, choice("differences", "Mark differences"), choice("raw", "Raw text"));
  return make("div.viewer", {}, choices, body);
}

function sharedText(name, text, options) {
  return make("div.shared", {}, make("h3", {}, name), foldedText(text, options));
}

function foldedText(text, options) {
  const passage = new Passage(text, options);
  const [drawn] = text ? withFolds([passage], [passage.lines], KEPT_OF_TASK, "more") : [make("p.empty", {}, "Empty")];
  return make("div.text", {}, drawn);
}

// Each output is one element, for screen readers, selecting and phones. A subgrid keeps their rows level.
function sideBySide(outputs, options) {
  const passages = outputs.map(({ text }) => new Passage(text, options));
  const rows = viewerChoices.differences
    ? alignedRows(...passages.map(({ lines }) => lines)).map((row) => comparedCells(passages, row))
    : [passages.map((passage) => make("div.text", {}, passage.draw()))];
  const columns = outputs.map(({ name, text }, side) => {
    const cells = rows.map((row) => row[side]);
    cells.forEach((cell, index) => (cell.style.gridRow = index + 2));
    if (!text) cells[0].replaceChildren(make("p.empty", {}, "Empty"));
    return make("div.output", { role: "group", ariaLabel: name }, make("h3", { title: name }, name), cells);
  });
  const grid = make("div.outputs", {}, columns);
  grid.style.setProperty("--rows", rows.length);
  return make("div", {}, grid, viewerChoices.differences && make("p.quiet", {}, legend(outputs)));
}

function legend([one, other]) {
  if (one.text === other.text) return "The two outputs read the same.";
  return "A bar marks each passage that differs. Where the two are mostly alike, the words that differ are highlighted.";
}

function comparedCells(passages, { equal, lines }) {
  if (equal) return withFolds(passages, lines, KEPT_AROUND_CHANGE, "equal").map((nodes) => make("div.text", {}, nodes));
  const spans = lines.map((each) => (each.length ? [each[0].start, each.at(-1).start + each.at(-1).text.length] : [0, 0]));
  const texts = passages.map(({ text }, side) => text.slice(...spans[side]));
  const changes = changedWords(...texts);
  const kept = texts[0].length - changes[0].reduce((sum, [start, end]) => sum + end - start, 0);
  // Highlighting nearly every word of a long passage would only make it hard to read.
  const shorter = Math.min(...texts.map((text) => text.length));
  const highlighted = shorter < 120 || kept > 0.6 * shorter;
  return passages.map((passage, side) => {
    const [offset] = spans[side];
    if (highlighted) for (const [start, end] of changes[side]) passage.markChanged(offset + start, offset + end);
    return make("div.text.differs", {}, passage.draw(lines[side]));
  });
}

// Draws equal lines of one or two passages, with long stretches folded. A fold opens on both sides at once.
function withFolds(passages, lines, kept, adjective) {
  const drawn = passages.map(() => []);
  for (const { folded, from, to } of stretches(passages[0], lines[0], kept)) {
    const draw = (side) => passages[side].draw(lines[side].slice(from, to));
    if (!folded) {
      drawn.forEach((nodes, side) => nodes.push(draw(side)));
      continue;
    }
    const open = ({ target }) => {
      const opened = buttons.map((_, side) => make("div", { tabIndex: -1 }, draw(side)));
      buttons.forEach((button, side) => button.replaceWith(opened[side]));
      opened[buttons.indexOf(target)].focus({ preventScroll: true });
    };
    const words = `Show ${amountOf(wholeLines(lines[0].slice(from, to)), adjective)}`;
    const buttons = passages.map(() => make("button.fold", { type: "button", onclick: open }, words));
    drawn.forEach((nodes, side) => nodes.push(buttons[side]));
  }
  return drawn;
}

function amountOf(lines, adjective) {
  if (lines.length > 2) return counted(lines.length, `${adjective} line`);
  return counted(lines.map((line) => line.text).join("").length, `${adjective} character`);
}

// The lines as stretches {folded, from, to}. Both ends, and each line with a search hit, stay in view.
function stretches(passage, lines, kept) {
  const room = [0];
  for (const line of lines) room.push(room.at(-1) + Math.max(line.text.length, LINE_ROOM));
  const foldable = (at) => room[at] >= kept && room.at(-1) - room[at + 1] >= kept && !passage.hasHit(lines[at]);
  const runs = runsOf(lines.keys(), foldable).map(({ key, items }) => {
    const [from, to] = [items[0], items.at(-1) + 1];
    return { folded: key && room[to] - room[from] >= SHORTEST_FOLD, from, to };
  });
  return runsOf(runs, (run) => run.folded).map(({ key, items }) => ({ folded: key, from: items[0].from, to: items.at(-1).to }));
}
