// One open pair: how it counts, its texts, and what the judge said in each order.
const SLOTS = [
  ["baseline", "candidate"],
  ["candidate", "baseline"],
];

function pairBody(pair, criterion, sought) {
  loadTexts();
  const matchup = setup.matchups[pair.matchup ?? 0];
  const result = resultOf(pair, criterion);
  const outputs = pair.skipped
    ? []
    : SLOTS[0].map((side) => ({ name: matchup.headings[side], text: pair[side], context: pair[`${side}_context`] }));
  const facts = [
    setup.criteria.length && !pair.skipped && `On ${setup.criteria[criterion]}:`,
    make("b", {}, pair.skipped ?? matchup.meanings[result.outcome[0]]),
    matchup.title,
    matchup.standings[result.standing],
    pair.id && ["Id: ", make("bdi", {}, new Passage(pair.id, { sought }).marked())],
    pair.category !== setup.noCategory && ["Category: ", make("bdi", {}, pair.category)],
    result.theme && result.theme !== setup.noTheme && `Theme: ${result.theme}`,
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
  const [presentations, { outcome }] = [pair.presentations[criterion], pair.results[criterion]];
  if (!presentations.some(Boolean)) return null;
  const title = setup.criteria.length ? `The judge on ${setup.criteria[criterion]}` : "The judge";
  const orders = SLOTS.map((slots, order) => {
    const [A, B] = slots.map((side) => matchup.names[side]);
    const [shown, first] = [presentations[order], pair.presentations[0][order]];
    const slotsLine = make("p.quiet", {}, "A was ", make("bdi", {}, A), ", and B was ", make("bdi", {}, B), ".");
    if (!shown) return make("div.presentation", {}, slotsLine, make("p", {}, "The pair was not shown in this order."));
    const members = shown.members?.map((member, place) =>
      make("div.member", {}, verdictLine(member, { A, B }), member.verdict && said(member, first.members[place], sought)),
    );
    return make("div.presentation", {}, slotsLine, verdictLine(shown, { A, B }), members ?? said(shown, first, sought));
  });
  return [make("h3", {}, title, " ", badge(outcome[0], matchup)), make("div.sides", {}, orders)];
}

function verdictLine({ name, verdict }, names) {
  if (!verdict) return make("p.quiet", {}, `${name} was not asked, since its vote could not change the verdict.`);
  const words = names[verdict] ? `Picked ${verdict}: ${names[verdict]}` : setup.verdicts[verdict];
  return make("p.verdict", {}, name && `${name}: `, make("b", {}, words));
}

// `first` is the same reply as the first criterion holds it, with what stands around that criterion's reasons.
function said({ reasons = "" }, first, sought) {
  const whole = first.reply ?? [first.before, first.reasons, first.after].join("");
  const details = make("details", {}, make("summary", {}, "The whole reply"));
  const fill = () => details.append(make("div.text", {}, new Passage(whole, { raw: true, sought }).draw()));
  details.addEventListener("toggle", fill, { once: true });
  return [reasons ? foldedText(reasons, { sought }) : make("p.quiet", {}, "No reasons were given."), whole !== reasons && details];
}

function badge(outcome, matchup) {
  return make(`span.badge.${matchup.tones[outcome] ?? "plain"}`, {}, matchup.badges[outcome]);
}
