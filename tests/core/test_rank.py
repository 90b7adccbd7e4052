"""`bothways rank` and `bothways.rank`, from sources to files."""

import json
import re
from pathlib import Path

import pytest

import bothways
from bothways.errors import InputError, ServiceError
from tests.promptfoo.evals import cell as cell_of
from tests.promptfoo.evals import save as save_eval
from tests.support import command
from tests.support.judge_server import judge_server
from tests.support.rankings import prd_judge

CASES = 60


def rows(qualities, cases=CASES):
    """Each variant's output states its quality. A function gives it for each case, and None is a failure."""
    for name, quality in qualities.items():
        for case in range(cases):
            own = quality(case) if callable(quality) else quality
            output = None if own is None else f"{own} by {name} on {case}"
            yield {"input": f"Question {case}?", "variant": name, "output": output}


def saved(qualities, name="outputs.jsonl", cases=CASES):
    Path(name).write_text("\n".join(map(json.dumps, rows(qualities, cases))))
    return name


def higher(task, a, b):
    first, second = (float(text.split()[0]) for text in (a, b))
    return "TIE" if first == second else "A" if first > second else "B"


def ranked(qualities, judge=higher, cases=CASES, **settings):
    return bothways.rank(saved(qualities, cases=cases), judge=judge, **settings)


def names(ranking):
    return [variant.name for variant in ranking.variants]


def cell(ranking, variant, opponent):
    return next(each for each in ranking.head_to_head if (each.variant, each.opponent) == (variant, opponent))


def written():
    return json.loads(Path("out/ranking.json").read_text(encoding="utf-8"))


@pytest.fixture
def server():
    with judge_server(higher) as running:
        yield running


def test_the_command_ranks_and_a_further_variant_pays_only_for_its_own_matchups(server):
    qualities = {"low": 1, "high": 3, "middle": 2}
    result = command.bothways("rank", saved(qualities), "--judge", "openai:any", "--set", "price=[1, 1]")
    assert result.exit_code == 0, result.output
    ranking = written()
    assert [each["name"] for each in ranking["variants"]] == ["high", "middle", "low"]
    assert all(
        each["rating_interval"][0] < each["rating"] < each["rating_interval"][1]
        for each in ranking["variants"]
    )
    assert (ranking["best"], ranking["judge_calls"], len(ranking["head_to_head"])) == (["high"], 6 * CASES, 6)
    assert ranking["cost"] > 0 and "Best: high." in result.output
    assert result.output.index("trusted? Yes") < result.output.index("Ranking")
    assert "high" in Path("out/ranking.html").read_text(encoding="utf-8")

    arguments = ("rank", saved({"new": 4} | qualities), "--judge", "openai:any")
    assert f"At most {6 * CASES} judge calls" in command.bothways(*arguments, "--dry-run").output
    command.bothways(*arguments)
    assert (written()["best"], written()["judge_calls"], len(server.requests)) == (
        ["new"],
        6 * CASES,
        12 * CASES,
    )


@pytest.mark.parametrize("early_stop", [False, True])
def test_equal_variants_have_no_sole_winner(early_stop):
    qualities = {"even": lambda case: 2 + case % 2, "odd": lambda case: 3 - case % 2, "low": 1}
    ranking = ranked(qualities, early_stop=early_stop)
    assert (ranking.passed, sorted(ranking.best)) == (True, ["even", "odd"])


@pytest.mark.parametrize("order", [("crashes", "steady", "low"), ("low", "steady", "crashes")])
@pytest.mark.parametrize("has_rows", [True, False])
def test_a_variant_loses_the_cases_that_it_failed_on_either_side(order, has_rows):
    qualities = {"crashes": lambda case: 9 if case < 15 else None, "steady": 2, "low": 1}
    found = [row for row in rows({name: qualities[name] for name in order}) if has_rows or row["output"]]
    ranking = bothways.rank(found, judge=higher)
    assert ranking.best == ["steady"]
    assert cell(ranking, "crashes", "steady").win_rate == pytest.approx(0.25)
    assert {each.name: each.unanswered for each in ranking.variants} == {"crashes": 45, "steady": 0, "low": 0}


def test_variants_that_failed_every_case_come_last():
    ranking = ranked({"dead": None, "low": 1, "gone": None, "high": 2}, out="out")
    assert names(ranking)[:2] == ["high", "low"] and ranking.best == ["high"]
    assert (cell(ranking, "low", "dead").win_rate, cell(ranking, "gone", "dead").win_rate) == (1, None)


def test_repeating_a_cases_rows_moves_no_rating():
    once = list(rows({"a": lambda case: case % 3, "b": 1, "c": lambda case: case % 2}))
    repeated = once + [row for row in once if row["input"] < "Question 2"] * 3
    assert bothways.rank(repeated, judge=higher).variants == bothways.rank(once, judge=higher).variants


@pytest.mark.parametrize(
    "settings", [{}, {"early_stop": True}, {"policy": "worst-case"}, {"baseline": "low"}]
)
def test_a_judge_that_goes_by_position_names_no_best(settings):
    ranking = ranked({"low": 1, "middle": 2, "high": 3}, lambda task, a, b: "A", **settings)
    assert (ranking.gate.decision, ranking.best, ranking.passed) == ("judge_unreliable", [], False)
    assert ranking.against_baseline is None
    assert ranking.judge_calls < 3 * CASES or not settings.get("early_stop")


def test_a_judge_that_always_ties_or_a_small_suite_tells_no_variant_apart():
    qualities = {"low": 1, "high": 2}
    for ranking, decision in (
        (ranked(qualities, lambda task, a, b: "TIE"), "inconclusive"),
        (ranked(qualities, cases=10), "too_few"),
    ):
        assert (ranking.gate.decision, sorted(ranking.best), ranking.passed) == (
            decision,
            ["high", "low"],
            False,
        )


@pytest.mark.parametrize("flags", [(), ("--early-stop",)])
def test_a_circle_is_named(flags):
    with judge_server(lambda task, a, b: "A" if (int(a[0]) - int(b[0])) % 3 == 1 else "B"):
        source = saved({"rock": 0, "paper": 1, "scissors": 2})
        result = command.bothways("rank", source, "--judge", "openai:any", *flags)
    assert "circle: rock beats scissors beats paper beats rock." in " ".join(result.output.split())
    assert sorted(written()["best"]) == ["paper", "rock", "scissors"]


def test_a_race_saves_calls_and_puts_the_dropped_in_no_order():
    ranking = ranked({"d": 4, "top": 9, "c": 3, "a": 1, "b": 2}, cases=200, early_stop=True, out="out")
    assert (ranking.passed, ranking.best, names(ranking)) == (True, ["top"], ["top", "a", "b", "c", "d"])
    assert [(each.dropped, each.rating) for each in ranking.variants[1:]] == [(True, None)] * 4
    assert ranking.judge_calls < 4000 / 10
    assert ranking.cases >= 50


@pytest.mark.parametrize("flags", [(), ("--early-stop",)])
@pytest.mark.parametrize(("baseline", "candidate", "status"), [("middle", "high", 0), ("high", "middle", 1)])
def test_the_best_of_the_others_is_gated_against_the_baseline(server, flags, baseline, candidate, status):
    source = saved({"low": 1, "high": 3, "middle": 2})
    result = command.bothways("rank", source, "--judge", "openai:any", "--baseline", baseline, *flags)
    report = command.saved_report()
    assert (result.exit_code, report["baseline"]["name"], report["candidates"]) == (status, baseline, 2)
    assert written()["judge_calls"] == len(server.requests)
    if not (flags and status):
        assert report["candidate"]["name"] == candidate
    assert command.bothways("gate", report["run"]).exit_code == status


def test_the_baseline_joins_the_chosen_variants():
    ranking = ranked({"old": 1, "left out": 4, "x": 2, "y": 3}, baseline="old", variants=["x", "y"])
    assert (names(ranking), ranking.passed) == (["y", "x", "old"], True)


def test_a_narrow_lead_that_passes_alone_does_not_pass_as_the_best_of_many():
    qualities = {"old": 5, "new": lambda case: 6 if case < 56 else 4}
    assert ranked(qualities, cases=100, baseline="old").passed
    crowd = {f"weak {number}": number for number in range(4)}
    ranking = ranked(qualities | crowd, cases=100, baseline="old")
    assert (ranking.passed, ranking.against_baseline.gate.decision) == (False, "inconclusive")


@pytest.mark.parametrize("early_stop", [False, True])
def test_each_criterion_has_its_own_standings(early_stop):
    def judge(task, a, b, criteria):
        return {"tone": higher(task, a, b), "safety": higher(task, b, a)}

    ranking = ranked(
        {"low": 1, "middle": 2, "high": 3}, judge, criteria=["tone", "safety"], early_stop=early_stop
    )
    assert {name: each.best for name, each in ranking.criteria.items()} == {
        "tone": ["high"],
        "safety": ["low"],
    }
    assert (ranking.passed, ranking.best) == (True, ["high"])
    assert ranking.judge_calls <= 6 * CASES


def test_the_variant_that_is_gated_is_the_best_on_a_gated_criterion():
    def judge(task, a, b, criteria):
        return {"tone": higher(task, a, b), "safety": higher(task, b, a)}

    criteria = {"tone": {"gated": False}, "safety": {}}
    ranking = ranked({"low": 1, "middle": 2, "high": 3}, judge, criteria=criteria, baseline="middle")
    assert (ranking.against_baseline.candidate.name, ranking.passed) == ("low", True)


def test_a_judge_that_is_unreliable_on_one_criterion_fails_the_ranking():
    def judge(task, a, b, criteria):
        return {"tone": higher(task, a, b), "safety": "A"}

    ranking = ranked({"low": 1, "high": 2}, judge, criteria=["tone", "safety"])
    assert not ranking.passed and "safety" in ranking.gate.reason


def test_a_panel_outvotes_a_biased_member():
    def agrees(task, a, b):
        return higher(task, a, b)

    assert ranked({"low": 1, "middle": 2, "high": 3}, [lambda task, a, b: "A", higher, agrees]).best == [
        "high"
    ]


def test_one_budget_covers_all_matchups_and_the_next_run_continues(server):
    qualities = {"low": 1, "middle": 2, "high": 3}
    ranked({"low": 1, "high": 3}, "openai:other", out="out")
    server.requests.clear()
    with pytest.raises(ServiceError, match="incomplete"):
        ranked(qualities, "openai:any", max_calls=200, out="out")
    assert len(server.requests) == 200 and not Path("out/ranking.json").exists()
    assert ranked(qualities, "openai:any").judge_calls == 6 * CASES - 200


def test_several_sources_are_ranked_together_and_equal_names_are_told_apart():
    ranking = bothways.rank(saved({"a": 1, "b": 2}, "old.jsonl"), saved({"a": 3}, "new.jsonl"), judge=higher)
    assert names(ranking) == ["a (new.jsonl)", "b", "a (old.jsonl)"]


@pytest.mark.parametrize(
    ("qualities", "settings", "cause"),
    [
        ({"only": 1}, {}, "2 to 30 variants"),
        ({"a": 1, "b": 2}, {"baseline": "c"}, "no variant 'c'"),
        ({"a": 1, "b": 2}, {"judge": "recorded"}, "needs a judge to call"),
        ({"a": 1, "b": 2}, {"swap_sample": 50}, "--early-stop"),
        ({"a": 1, "b": 2}, {"push": True}, "cannot be pushed"),
        ({"a": None, "b": 2}, {}, "No two variants answered"),
    ],
)
def test_bad_input_is_refused_before_any_call(server, qualities, settings, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        ranked(qualities, **{"judge": "openai:any"} | settings)
    assert not server.requests


def test_prd_is_ranked_as_people_rank_it_and_a_race_agrees(shared):
    outputs, judge = prd_judge(shared / "judge-data/panel/prd__vicuna80__four-judges.jsonl", "gpt-3.5")
    full = bothways.rank(outputs, judge=judge, cache=False)
    assert (names(full)[:2], full.best, full.judge_calls) == (["gpt4", "claude"], ["gpt4"], 1600)
    race = bothways.rank(outputs, judge=judge, cache=False, early_stop=True)
    assert race.best == ["gpt4"] and race.judge_calls < 1600 / 3


def test_a_variant_that_ran_on_a_few_cases_is_not_ranked():
    def promptfoo_eval(name, qualities, cases):
        cells = [cell_of(n, at, f"{each} on {n}") for n in range(cases) for at, each in enumerate(qualities)]
        return save_eval(name, cells, tests=[{"vars": {"question": f"Question {n}?"}} for n in range(cases)])

    sources = promptfoo_eval("main.json", [1, 2], CASES), promptfoo_eval("thin.json", [3], 8)
    with pytest.raises(InputError, match="meets the others on 8 cases"):
        bothways.rank(*sources, judge=higher)


def test_pruning_keeps_the_matchups_of_the_last_ranking_together(server):
    arguments = ("rank", saved({"low": 1, "high": 3, "middle": 2}), "--judge", "openai:any")
    command.bothways(*arguments)
    assert command.bothways("prune", "--keep", 1, "--yes").exit_code == 0
    command.bothways(*arguments)
    assert written()["judge_calls"] == 0
