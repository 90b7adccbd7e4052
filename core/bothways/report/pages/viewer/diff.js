// What differs between two texts: first by line, then by word within the lines that differ.

// Past this many edits, the stretch counts as changed throughout. That bounds the time and the memory.
const MOST_EDITS = 1200;
// Equal text shorter than this, between two changes, is a coincidence and reads better as part of them.
const SHORTEST_EQUAL_LINES = 30;
const SHORTEST_EQUAL_WORDS = 4;
// A number is one word. So is each character of a script that is written without spaces.
const WORD =
  /\p{N}+(?:[.,]\p{N}+)*|(?:(?![\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}])[\p{L}\p{M}\p{N}_])+|\s+|.(?:\u200d.|[\p{M}\p{EMod}])*/gsu;

// The stretches that differ between two lists of strings, each as {a: [from, to], b: [from, to]}.
function differences(a, b) {
  let [from, toA, toB] = [0, a.length, b.length];
  while (from < toA && from < toB && a[from] === b[from]) from++;
  while (toA > from && toB > from && a[toA - 1] === b[toB - 1]) [toA, toB] = [toA - 1, toB - 1];
  const edits = fewestEdits(a.slice(from, toA), b.slice(from, toB));
  if (!edits) return [{ a: [from, toA], b: [from, toB] }];
  return edits.map((edit) => ({ a: edit.a.map((at) => at + from), b: edit.b.map((at) => at + from) }));
}

// Myers, "An O(ND) Difference Algorithm and Its Variations" (1986). Null past MOST_EDITS.
function fewestEdits(a, b) {
  // For each number of edits, how far into `a` each diagonal reaches.
  const rounds = [];
  const reach = (edits, diagonal) => rounds[edits]?.[(diagonal + edits) / 2] ?? -1;
  const inserts = (edits, diagonal) => reach(edits - 1, diagonal - 1) < reach(edits - 1, diagonal + 1);
  const traceBack = (edits, diagonal) => {
    const found = [];
    for (; edits > 0; edits--) {
      const inserted = inserts(edits, diagonal);
      diagonal += inserted ? 1 : -1;
      const x = reach(edits - 1, diagonal);
      found.push({ a: [x, x + !inserted], b: [x - diagonal, x - diagonal + inserted] });
    }
    return found.reverse();
  };
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    rounds.push(new Int32Array(edits + 1));
    for (let diagonal = -edits; diagonal <= edits; diagonal += 2) {
      let x = inserts(edits, diagonal) ? reach(edits - 1, diagonal + 1) : reach(edits - 1, diagonal - 1) + 1;
      while (x < a.length && x - diagonal < b.length && a[x] === b[x - diagonal]) x++;
      rounds[edits][(diagonal + edits) / 2] = x;
      if (x >= a.length && x - diagonal >= b.length) return traceBack(edits, diagonal);
    }
  }
  return null;
}

// `differences`, with those joined that have fewer than `shortest` visible characters between them.
function readableDifferences(a, b, shortest) {
  const joined = [];
  for (const next of differences(a, b)) {
    const last = joined.at(-1);
    if (last && a.slice(last.a[1], next.a[0]).join("").replace(/\s/g, "").length < shortest) {
      [last.a[1], last.b[1]] = [next.a[1], next.b[1]];
    } else joined.push(next);
  }
  return joined;
}

// For each of two texts, the [start, end] of the characters that the other lacks.
function changedWords(one, other) {
  const [a, b] = [one, other].map((text) => text.match(WORD) ?? []);
  const changes = readableDifferences(a, b, SHORTEST_EQUAL_WORDS);
  return Object.entries({ a, b }).map(([side, words]) => {
    const offsets = [0];
    for (const word of words) offsets.push(offsets.at(-1) + word.length);
    return changes.map((change) => change[side].map((at) => offsets[at])).filter(([start, end]) => start < end);
  });
}

// Two lists of lines as rows that stand side by side. Each row is {equal, lines: [those of a, those of b]}.
function alignedRows(a, b) {
  const rows = [];
  let [atA, atB] = [0, 0];
  const addRow = (equal, toA, toB) => {
    if (toA > atA || toB > atB) rows.push({ equal, lines: [a.slice(atA, toA), b.slice(atB, toB)] });
    [atA, atB] = [toA, toB];
  };
  const [textsA, textsB] = [a, b].map((lines) => lines.map((line) => (line.continues ? "" : "\n") + line.text));
  for (const change of readableDifferences(textsA, textsB, SHORTEST_EQUAL_LINES)) {
    addRow(true, change.a[0], change.b[0]);
    addRow(false, change.a[1], change.b[1]);
  }
  addRow(true, a.length, b.length);
  return rows;
}
