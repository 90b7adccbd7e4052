"""What the gate decides on real judges' verdicts, against what people decided on the same pairs.

It needs the PRD verdicts in ../shared/judge-data. The draws are seeded, so the figures do not depend on the machine.
"""

from statistics import median

from tests.support import recorded
from tests.support.pairs import gate
from tests.support.simulations import people_pass_at_the_line

SUITES = 400
SEEDS = 20
DRAWS = 2000
DECIDED = ("pass", "fail")


def false_passes():
    print(f"| People rate the candidate | Of {SUITES} suites of 2,000 cases, pass |\n| --- | --: |")
    pairs = recorded.prd("gpt-3.5")
    for rated in (0.40, 0.43, 0.45, 0.50, 0.55):
        print(f"| {rated:.0%} | {recorded.share_passing(pairs, rated, SUITES):.1%} |", flush=True)


def judges(people):
    print("\n| Judge | Policy | Decided, of 20 | As people | Against people | Left open by people |")
    print("| --- | --- | --: | --: | --: | --: |")
    for members in (*((name,) for name in (*recorded.PRD_PANEL, "palm-2")), recorded.PRD_PANEL):
        for policy in ("tie", "worst-case"):
            decisions = {
                name: decision
                for name, pairs in recorded.prd_comparisons(*members).items()
                if (decision := gate(recorded.without_labels(pairs), policy=policy).decision) in DECIDED
            }
            same = sum(decision == people[name] for name, decision in decisions.items())
            still_open = sum(people[name] not in DECIDED for name in decisions)
            against = len(decisions) - same - still_open
            print(
                f"| {', '.join(members)} | `{policy}` | {len(decisions)} | {same} | {against} | {still_open} |"
            )


def settling(people):
    comparisons = recorded.prd_comparisons("claude-1")
    found = [
        (recorded.settled_by_people(comparisons[name], seed), decision)
        for name, decision in people.items()
        if decision in DECIDED
        for seed in range(SEEDS)
    ]
    same = sum(settlement.decision == decision for settlement, decision in found)
    labels = sorted(settlement.labelled for settlement, _ in found)
    print(
        f"\n`review --settle` in {SEEDS} orders of each decided comparison: {same} of {len(found)} as all the labels; "
        f"median {median(labels):.0f} labels, nine in ten within {labels[len(labels) * 9 // 10]}."
    )
    print(f"\n| Cases | Ties | Of {DRAWS:,} candidates on the line, people pass |\n| --- | --- | --: |")
    for cases, ties in ((35, 0), (80, 0), (80, 0.3), (400, 0), (400, 0.6)):
        print(f"| {cases} | {ties:.0%} | {people_pass_at_the_line(cases, ties, DRAWS):.1%} |", flush=True)


def main():
    false_passes()
    people = {
        name: gate(recorded.as_people_judged(pairs)).decision
        for name, pairs in recorded.prd_comparisons("gpt-4").items()
    }
    print(
        f"\nPeople's labels decide {sum(each in DECIDED for each in people.values())} of the {len(people)}."
    )
    judges(people)
    settling(people)


if __name__ == "__main__":
    main()
