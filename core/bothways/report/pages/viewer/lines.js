// Reads a text as lines of Markdown, code, JSON or a transcript. Each line keeps its place in the text, so that
// differences and search hits are marked alike in the formatted and the raw view.

// Longer lines are compared and folded by the sentence.
const LONGEST_LINE = 1000;
const SENTENCE = /.{1,400}?(?:[.!?;,]\s|[。！？，]|\\n)|.{1,400}\s|.{1,400}/gsu;
const FENCE = /^\s*(`{3,}(?!.*`)|~{3,})/;
const TABLE_RULE = /^\|(?=.*-)[ :|-]*$/;
const LOOKS_LIKE_CODE =
  /[;{}]$|^\s*(?:def|class|import|return|const|let|function|elif|#include|SELECT|FROM|WHERE) |^\s*[\w.]+(?: [-+*]?= |\(.*\)$)|^ {4}\s*[a-z]|^from \S+ import /;
// The first that fits decides. What a pattern matches is the line's marker, and the rest is its content.
const LINE_KINDS = Object.entries({
  blank: /^\s*$/,
  role: /^\[(?=(?:system|user|assistant|tool)(?:: .*)?\]$)/,
  call: /^(?=Tool call: )/,
  json: /^(?=\[?\{(?:".*)?\}\]?$)/,
  heading: /^#{1,6} +/,
  rule: /^(?=(?:-{3,}|\*{3,}|_{3,})$)/,
  item: /^\s*(?:[-*+•]|\d{1,9}[.)]) +/,
  quote: /^> ?/,
  row: /^(?=\|.*\|$)/,
  code: /^(?= {4}|\t)/,
  prose: /^/,
});

function linesOf(text, raw) {
  let start = 0;
  const lines = text.split("\n").map((line) => {
    start += line.length + 1;
    return { text: line, start: start - line.length - 1, kind: "raw", marker: "" };
  });
  if (!raw) classify(lines);
  markTableHeads(lines);
  return lines.flatMap(sentencesOf);
}

function classify(lines) {
  const written = lines.filter((line) => line.text.trim());
  const isProgram =
    !lines.some((line) => FENCE.test(line.text)) &&
    2 * written.filter((line) => LOOKS_LIKE_CODE.test(line.text)).length > written.length;
  // The block of code or JSON that is open, and the test for its last line.
  let block = null;
  for (const line of lines) {
    const fence = FENCE.exec(line.text)?.[1];
    if (block) {
      const ends = block.ends(line.text.trimEnd());
      line.kind = ends && block.fenced ? "fence" : block.kind;
      if (ends) block = null;
    } else if (fence) {
      const ends = (text) => text.trim().startsWith(fence) && !/[^\s`~]/.test(text);
      block = { kind: /json/i.test(line.text) ? "json" : "code", fenced: true, ends };
      line.kind = "fence";
    } else if (line.text === "{" || line.text === "[") {
      block = { kind: "json", ends: (text) => text === "}" || text === "]" };
      line.kind = "json";
    } else {
      const [kind, pattern] = LINE_KINDS.find(([, each]) => each.test(line.text));
      if (isProgram && !["role", "call", "json"].includes(kind)) line.kind = "code";
      else Object.assign(line, { kind, marker: pattern.exec(line.text)[0] });
    }
  }
}

// Further down a table, a row of dashes is data.
function markTableHeads(lines) {
  lines.forEach((line, at) => {
    const opens = line.kind === "row" && lines[at - 1]?.kind !== "row";
    if (opens && TABLE_RULE.test(lines[at + 1]?.text)) line.heads = lines[at + 1].underlines = true;
  });
}

function sentencesOf(line) {
  if (line.text.length <= LONGEST_LINE) return [line];
  const kind = line.kind === "row" ? "prose" : line.kind;
  return [...line.text.matchAll(SENTENCE)].map(({ 0: text, index }) => ({
    text,
    start: line.start + index,
    kind,
    marker: index ? "" : line.marker,
    continues: index > 0,
  }));
}

// Puts neighbouring sentences of one line together again.
function wholeLines(lines) {
  const whole = [];
  for (const line of lines) {
    if (line.continues && whole.length) whole.at(-1).text += line.text;
    else whole.push({ ...line });
  }
  return whole;
}
