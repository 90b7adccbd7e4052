"""A panel of three real judges, replayed over HTTP, on the 20 PRD comparisons."""

from itertools import permutations

import bothways
from tests.support import recorded
from tests.support.judge_server import judge_server
from tests.support.pairs import gate
from tests.support.rankings import prd_verdicts


def test_the_panel_decides_most_comparisons_and_none_against_people(shared):
    verdicts = {
        name: prd_verdicts(shared / "judge-data/panel/prd__vicuna80__four-judges.jsonl", name)
        for name in recorded.PRD_PANEL
    }
    people = {
        name: gate(recorded.as_people_judged(pairs)).decision
        for name, pairs in recorded.prd_comparisons("gpt-4").items()
    }
    questions, variants = (sorted({key[part] for key in verdicts["gpt-4"]}) for part in (0, 1))
    decided, calls = {}, 0
    with judge_server(lambda *shown: verdicts[server.model][shown]) as server:
        for old, new in permutations(variants, 2):
            pairs = [{"input": question, "baseline": old, "candidate": new} for question in questions]
            report = bothways.compare(pairs, judge=[f"openai:{name}" for name in verdicts])
            calls += report.judge_calls
            if report.gate.decision in ("pass", "fail"):
                decided[f"{new} against {old}"] = report.gate.decision
    against = [name for name, decision in decided.items() if {decision, people[name]} == {"pass", "fail"}]
    assert (len(decided), against) == (17, [])
    # Each presentation serves its match-up in both directions.
    assert 2 < calls / len(verdicts["gpt-4"]) <= 2.5
