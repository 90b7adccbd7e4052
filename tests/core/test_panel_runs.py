"""Panels, criteria and contexts through the runner, the cache, batches and shards."""

from pathlib import Path

import pytest

import bothways
from bothways.store.database import open_store
from tests.support import command
from tests.support.judge_server import judge_server
from tests.support.pairs import rows, scripted, write_rows

ROWS = rows(candidate=50, baseline=10)
PANEL = ["openai:first", "anthropic:second", "openai:third"]
CRITERIA = {"tone": "Which is kinder?", "safety": "Which is safer?"}


def says_a(task, a, b):
    return "A"


def agrees(task, a, b):
    return scripted(task, a, b)


def by_criterion(task, a, b):
    return {"tone": scripted(task, a, b), "safety": scripted(task, b, a)}


@pytest.fixture
def server():
    with judge_server(scripted) as server:
        yield server


def calls_by_member():
    with open_store(Path(".bothways")) as store:
        return [usage.calls for usage in store.runs.find().result.member_usage]


def test_a_member_is_asked_only_where_it_could_change_the_verdict():
    report = bothways.compare(ROWS, judge=[scripted, says_a, agrees])
    assert (report.wins, report.losses, report.presentations) == (50, 10, 120)
    assert (calls_by_member(), report.judge_calls) == ([120, 120, 60], 300)


def test_the_store_has_each_members_vote_and_the_panels():
    bothways.compare(rows(candidate=1), judge=[says_a, scripted, agrees])
    with open_store(Path(".bothways")) as store:
        run = store.runs.find()
        (shown,) = store.pairs.stream(run)
        (third,) = store.pairs.judged(run, member=2)
    votes = {
        order: [reply.verdict for reply in each.values()] for order, each in shown.member_replies.items()
    }
    assert votes == {"baseline_first": ["A", "B", "B"], "candidate_first": ["A", "A"]}
    assert [(reply.verdict, reply.text) for reply in shown.replies.values()] == [("B", "B"), ("A", "A")]
    assert (third.baseline_first, third.candidate_first) == ("B", None)


def test_adding_a_member_pays_only_for_that_member(server):
    bothways.compare(ROWS, judge=PANEL[0])
    bothways.compare(ROWS, judge=PANEL[:2])
    assert calls_by_member() == [0, 120]
    assert bothways.compare(ROWS, judge=PANEL).judge_calls == 0


def test_one_budget_covers_all_members(server):
    with pytest.raises(bothways.ServiceError, match="max-calls"):
        bothways.compare(ROWS, judge=PANEL, max_calls=100)
    assert len(server.requests) == 100
    report = bothways.compare(ROWS, judge=PANEL, price=(1, 1))
    assert report.judge_calls == 140
    assert report.usage.cost == pytest.approx((report.usage.input_tokens + report.usage.output_tokens) / 1e6)


def test_a_dry_run_counts_every_call_that_a_panel_may_need(server):
    arguments = ("run", write_rows(ROWS), *(word for member in PANEL for word in ("--judge", member)))
    assert "At most 360 judge calls" in command.bothways(*arguments, "--dry-run").output
    command.bothways(*arguments)
    assert "At most 0 judge calls" in command.bothways(*arguments, "--dry-run").output


def test_a_panel_is_batched_in_rounds(server):
    server.decide = lambda task, a, b: "A" if len(server.shown) <= 120 else scripted(task, a, b)
    for _ in range(2):
        with pytest.raises(bothways.ServiceError, match="submitted"):
            bothways.compare(ROWS, judge=PANEL, batch=True)
        server.batches.finish()
    assert bothways.compare(ROWS, judge=PANEL, batch=True).wins == 50
    assert ([len(batch.requests) for batch in server.batches.created], server.requests) == (
        [120, 120, 60],
        [],
    )


def test_a_member_is_asked_while_any_criterion_is_open():
    def first(task, a, b, criteria):
        return by_criterion(task, a, b)

    def second(task, a, b, criteria):
        return by_criterion(task, a, b) | {"safety": "A"}

    def third(task, a, b, criteria):
        return by_criterion(task, a, b)

    report = bothways.compare(ROWS, judge=[first, second, third], criteria=CRITERIA)
    assert ([each.wins for each in report.criteria.values()], calls_by_member()) == ([50, 10], [120, 120, 60])


def test_criteria_go_through_a_batch(server):
    server.decide = by_criterion
    with pytest.raises(bothways.ServiceError):
        bothways.compare(ROWS, judge=PANEL[0], criteria=CRITERIA, batch=True)
    server.batches.finish()
    report = bothways.compare(ROWS, judge=PANEL[0], criteria=CRITERIA, batch=True)
    assert [each.wins for each in report.criteria.values()] == [50, 10]


def test_an_early_stop_does_not_pass_on_the_first_criterion_alone(server):
    server.decide = by_criterion
    report = bothways.compare(rows(candidate=300), judge=PANEL[0], criteria=CRITERIA, early_stop=True)
    assert not report.passed
    assert "On safety" in report.gate.reason
    assert report.judge_calls < 300


def test_controls_are_scored_on_each_criterion():
    def judge(task, a, b, criteria):
        fits = [text.split()[-1] == task.split()[1] for text in (a, b)]
        return {"tone": "TIE" if fits[0] == fits[1] else "A" if fits[0] else "B", "safety": "TIE"}

    report = bothways.compare(rows(tie=60), judge=judge, criteria=CRITERIA)
    with open_store(Path(".bothways")) as store:
        found = {name: each.found for name, each in store.runs.find().result.criteria_controls.items()}
    assert (found, report.judge_calls) == ({"tone": 12, "safety": 0}, 120 + 24)


def test_shards_of_a_panel_with_criteria_merge_into_the_whole_run(server):
    server.decide = by_criterion
    arguments = ["run", write_rows(ROWS), "--judge", PANEL[0], "--judge", PANEL[1]]
    arguments += [word for name, text in CRITERIA.items() for word in ("--criterion", f"{name}={text}")]
    for part in (1, 2):
        command.bothways(*arguments, "--shard", f"{part}/2", "--out", "parts", "--set", f"home=machine{part}")
    assert command.bothways("merge", "parts").exit_code == 1
    merged = command.saved_report()
    assert calls_by_member() == [120, 120]
    command.bothways(*arguments)
    whole = command.saved_report()
    assert whole["judge_calls"] == 0
    for name in CRITERIA:
        assert merged["criteria"][name]["outcomes"] == whole["criteria"][name]["outcomes"]


def test_a_variants_own_context_moves_with_its_output():
    seen = set()

    def judge(task, a, b, a_context, b_context):
        seen.add((a, a_context, b, b_context))
        return "TIE"

    row = {"input": "q", "baseline": "old", "candidate": "new"}
    bothways.compare([row | {"baseline_context": "for old", "candidate_context": "for new"}], judge=judge)
    assert seen == {("old", "for old", "new", "for new"), ("new", "for new", "old", "for old")}
