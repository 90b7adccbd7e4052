// Users' text reaches a page only as text nodes. Nothing in these scripts parses HTML.
const byId = (id) => document.getElementById(id);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Makes an element from "tag.class", its properties and its children. Empty children are left out.
function make(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  if (classes.length) node.className = classes.join(" ");
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// Splits a list into runs of neighbours that have the same key.
function runsOf(items, keyOf) {
  const runs = [];
  for (const item of items) {
    const key = keyOf(item);
    if (runs.at(-1)?.key === key) runs.at(-1).items.push(item);
    else runs.push({ key, items: [item] });
  }
  return runs;
}

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

// Goes by most of the words. A browser goes by the first letter, which is often that of a product's name.
function direction(text) {
  if (!RIGHT_TO_LEFT.test(text)) return "ltr";
  const words = text.slice(0, 5000).match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length ? "rtl" : "ltr";
}
