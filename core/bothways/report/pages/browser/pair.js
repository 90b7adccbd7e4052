// One open pair: how it counts, its texts, and what the judge said in each order.
const SLOTS = [
  ["baseline", "candidate"],
  ["candidate", "baseline"],
];

function pairBody(pair, criterion, sought) {
  const matchup = setup.matchups[pair.matchup ?? 0];
  const result = resultOf(pair, criterion);
  const outputs = pair.skipped
    ? []
    : SLOTS[0].map((side) => ({ name: matchup.headings[side], text: pair[side], context: pair[`${side}_context`] }));
  const facts = [
    make("b", {}, pair.skipped ?? matchup.meanings[result.outcome[0]]),
    matchup.standings[result.standing],
    pair.id && ["Id: ", make("bdi", {}, new Passage(pair.id, { sought }).marked())],
    pair.category !== setup.noCategory && ["Category: ", make("bdi", {}, pair.category)],
    result.people,
    pair.url && make("a", { href: pair.url, target: "_blank", rel: "noopener noreferrer" }, "Open on its platform"),
  ];
  // The chosen criterion comes first.
  const criteria = [...new Set([criterion, ...pair.results.keys()])];
  return [
    make("p.facts", {}, facts.map((fact) => fact && make("span", {}, fact))),
    pairViewer({ ...pair, task: pair.task ?? "", outputs }, sought),
    !pair.skipped && criteria.map((each) => verdicts(pair, each, matchup, sought)),
  ];
}

function verdicts(pair, criterion, matchup, sought) {
  const { presentations = [], outcome } = pair.results[criterion];
  if (!presentations.some(Boolean)) return null;
  const title = setup.criteria.length ? `The judge on ${setup.criteria[criterion]}` : "The judge";
  const orders = SLOTS.map((slots, order) => {
    const [a, b] = slots.map((side) => matchup.names[side]);
    const shown = presentations[order];
    const members = (shown?.members ?? []).map((member) =>
      make("div.member", {}, verdict(member, `${member.name}: `, { A: a, B: b }, sought)),
    );
    return make(
      "div.presentation",
      {},
      make("p.quiet", {}, "A was ", make("bdi", {}, a), ", and B was ", make("bdi", {}, b), "."),
      shown ? verdict(shown, "", { A: a, B: b }, sought) : make("p", {}, "The pair was not shown in this order."),
      members,
    );
  });
  return [make("h3", {}, title, " ", badge(outcome[0], matchup)), make("div.sides", {}, orders)];
}

function verdict({ verdict: slot, reasons, before = "", after = "", reply, members }, who, names, sought) {
  const words = names[slot] ? `Picked ${slot}: ${names[slot]}` : setup.verdicts[slot];
  const whole = reply ?? before + (reasons ?? "") + after;
  const open = ({ target }) => target.append(make("div.text", {}, new Passage(whole, { raw: true, sought }).draw()));
  const details = make("details", {}, make("summary", {}, "The whole reply"));
  details.addEventListener("toggle", open, { once: true });
  return [
    make("p", {}, who, make("b", {}, words)),
    reasons ? foldedText(reasons, { sought }) : !members && make("p.quiet", {}, "No reasons were given."),
    whole !== (reasons ?? "") && details,
  ];
}

const badge = (outcome, matchup) => make(`span.badge.${setup.tones[outcome] ?? "plain"}`, {}, matchup.badges[outcome]);
