// Draws a text, or some of its lines, with its differences and search hits marked.
// HTML in a text stays text, and neither links nor images are made from it.

// Underscores are left alone, since they are far more often part of a name than emphasis.
const EMPHASIS = /`([^`]{1,500})`|\*\*(?=\S)(.{1,500}?)\*\*|(?<![\w*\\])\*(?=[^\s*])([^*]{1,500})(?<=\S)\*(?![\w*])/gu;
// A string need not end. Otherwise each quotation mark of an open one would start a search to the end of the line.
const JSON_VALUE = /("[^"\\]*(?:\\.[^"\\]*)*"?)(?=(:)?)|-?\d[\d.eE+-]*|true|false|null/g;
const TABLE_CELL = /(?<=\|)(?:\\.|[^|\\])*(?=\|)/g;

class Passage {
  // `sought` is a global pattern for the search's words, if there are any.
  constructor(text, { raw = false, sought = null } = {}) {
    this.text = text;
    this.lines = linesOf(text, raw);
    this.direction = direction(text);
    // For each character, whether it differs from the other output (1) and whether it is a search hit (2).
    this.marks = new Uint8Array(text.length);
    for (const { 0: hit, index } of sought ? text.matchAll(sought) : []) this.marks.fill(2, index, index + hit.length);
  }

  markChanged(start, end) {
    for (let at = start; at < end; at++) this.marks[at] |= 1;
  }

  hasHit(line) {
    return this.marks.subarray(line.start, line.start + line.text.length).some((mark) => mark & 2);
  }

  // The characters from `start` to `end`, as nodes.
  marked(start = 0, end = this.text.length) {
    const nodes = [];
    for (let from = start, to = start; from < end; from = to) {
      while (to < end && this.marks[to] === this.marks[from]) to++;
      const text = this.text.slice(from, to);
      const hit = this.marks[from] & 2 ? make("mark.hit", {}, text) : text;
      nodes.push(this.marks[from] & 1 ? make("mark.changed", {}, hit) : hit);
    }
    return nodes;
  }

  // As `marked`, with each match of the pattern drawn by `draw(match, start, end)`.
  withMatches(start, end, pattern, draw) {
    const nodes = [];
    let at = start;
    for (const match of this.text.slice(start, end).matchAll(pattern)) {
      const from = start + match.index;
      nodes.push(this.marked(at, from), draw(match, from, from + match[0].length));
      at = from + match[0].length;
    }
    return [nodes, this.marked(at, end)];
  }

  prose(start, end) {
    return this.withMatches(start, end, EMPHASIS, ([, code, strong], from, to) => {
      if (code) return make("code", { dir: "ltr" }, this.marked(from + 1, to - 1));
      return strong ? make("strong", {}, this.prose(from + 2, to - 2)) : make("em", {}, this.marked(from + 1, to - 1));
    });
  }

  json(start, end) {
    return this.withMatches(start, end, JSON_VALUE, ([value, string, colon], from, to) => {
      const kind = colon ? "key" : string ? "string" : "number";
      return make(`span.${kind}`, { dir: direction(value) }, this.marked(from, to));
    });
  }

  // A line with a few right-to-left words follows a text that has mostly such words.
  directionOf(line) {
    return this.direction === "rtl" && RIGHT_TO_LEFT.test(line.text) ? "rtl" : direction(line.text);
  }

  draw(lines = this.lines) {
    return runsOf(wholeLines(lines), (line) => line.kind).map(({ key, items }) => {
      if (key === "row") return this.table(items);
      const drawn = items.map((line) => this.line(line));
      if (key === "item") return make("ul", {}, drawn);
      if (key === "quote") return make("blockquote", { dir: this.directionOf(items[0]) }, drawn);
      return ["code", "json", "raw"].includes(key) ? make(`pre.${key}`, {}, drawn) : drawn;
    });
  }

  line(line) {
    const [start, end] = [line.start + line.marker.length, line.start + line.text.length];
    const dir = this.directionOf(line);
    switch (line.kind) {
      case "raw":
      case "code":
        return make("span.line", { dir: line.kind === "raw" ? dir : "ltr" }, this.marked(start, end));
      case "json":
        return make("span.line", {}, this.json(start, end));
      case "fence":
        return make("p.fence", {}, this.marked(start + line.text.search(/[^\s`~]|$/), end));
      case "role":
        return make("p.role", {}, this.marked(start, end - 1));
      case "call":
        return make("p.call", {}, this.marked(start, end));
      case "rule":
        return make("hr");
      case "item": {
        const marker = make("span", {}, line.marker.trim().replace(/^[-*+]/, "•"));
        const item = make("li", { dir }, marker, make("span", {}, this.prose(start, end)));
        item.style.marginInlineStart = `${Math.min(line.marker.search(/\S|$/), 16) / 2}em`;
        return item;
      }
      default:
        return make(`p.${line.kind}`, { dir }, this.prose(start, end));
    }
  }

  table(lines) {
    const rows = lines.map((line) => {
      if (line.underlines) return null;
      const tag = line.heads ? "th" : "td";
      const cells = [...line.text.matchAll(TABLE_CELL)].map(({ 0: cell, index: at }) => {
        const content = this.prose(line.start + at, line.start + at + cell.length);
        return make(cell.trim() ? tag : "td", { dir: direction(cell) }, content);
      });
      return make("tr", {}, cells);
    });
    return make("table", { dir: this.direction }, make("tbody", {}, rows));
  }
}
