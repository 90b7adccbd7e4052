"use strict";
// Users' text reaches the page only through textContent.
const PAGE = 25;
const byId = (id) => document.getElementById(id);
const pairs = JSON.parse(byId("data").textContent);
const [kind, category, words, list, more] = ["kind", "category", "words", "list", "more"].map(byId);
const meanings = Object.fromEntries([...kind.options].map((option) => [option.value, option.text]));
let found = pairs;

function filled(template, values) {
  const node = byId(template).content.firstElementChild.cloneNode(true);
  for (const part of node.querySelectorAll("[data-if]")) if (!values[part.dataset.if]) part.remove();
  for (const part of node.querySelectorAll("[data-text]")) part.textContent = values[part.dataset.text] ?? "";
  node.querySelector("a")?.setAttribute("href", values.url);
  return node;
}

function row(pair) {
  const node = filled("pair", { ...pair, excerpt: pair.task?.slice(0, 200) });
  node.querySelector(".badge").classList.add(pair.kind);
  const addBody = () => node.append(filled("pair-body", { ...pair, meaning: meanings[pair.kind] }));
  node.addEventListener("toggle", addBody, { once: true });
  return node;
}

function showMore() {
  const rows = found.slice(list.children.length, list.children.length + PAGE).map(row);
  list.append(...rows);
  more.hidden = list.children.length === found.length;
  const [shown, total] = [list.children.length, found.length].map((number) => number.toLocaleString("en"));
  byId("found").textContent = found.length ? `Showing ${shown} of ${total}.` : "No pair matches.";
  return rows[0];
}

function filter() {
  const sought = new RegExp(words.value.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  found = pairs.filter(
    (pair) =>
      (!kind.value || pair.kind === kind.value) &&
      (!category.value || pair.category === category.value) &&
      Object.values(pair).some((text) => sought.test(text)),
  );
  list.replaceChildren();
  showMore();
}

function counted(field) {
  const counts = new Map();
  for (const { [field]: value } of pairs) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

const kinds = counted("kind");
for (const option of [...kind.options].slice(1)) {
  if (kinds.has(option.value)) option.text += ` (${kinds.get(option.value)})`;
  else option.remove();
}
for (const [name, number] of [...counted("category")].sort()) category.add(new Option(`${name} (${number})`, name));
category.parentElement.hidden = category.length === 1;

document.querySelector("search").addEventListener("input", filter);
more.addEventListener("click", () => showMore().querySelector("summary").focus());
showMore();
