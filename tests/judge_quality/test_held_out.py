import pytest

from bothways.measure.held_out import is_held_out
from bothways.pipeline import stored_run
from tests.judge_quality.suites import CALIBRATION, flipping, knowing, read, rows, saved, with_verdicts
from tests.support.command import bothways, saved_report


def first_run(judge, labelled=True):
    made = [row | {"category": "odd" if int(row["input"]) % 2 else "even"} for row in rows(200, labelled)]
    bothways("run", saved(with_verdicts(made, judge)), "--judge", "recorded:before")
    return made, saved_report()["run"]


def revise(made, earlier, judge):
    source = saved(with_verdicts(made, judge))
    result = bothways("calibrate", source, "--judge", "recorded:after", "--against", earlier)
    return result, read("out/held_out.json")


def held_out_ids():
    with stored_run("latest", {}) as (view, _):
        return {pair.id for pair in view.pairs if is_held_out(pair.case)}


def test_the_split_is_fixed():
    assert [is_held_out(str(case)) for case in range(8)] == [
        False,
        True,
        True,
        False,
        False,
        False,
        False,
        False,
    ]


def test_a_revision_that_helps_shows_what_remains():
    made, earlier = first_run(flipping(40))
    result, found = revise(
        made, earlier, lambda task, a, b: "A" if int(task) % 10 == 1 else knowing(task, a, b)
    )
    assert (result.exit_code, CALIBRATION.exists()) == (0, False)
    assert ": fell" in result.output
    held_out = held_out_ids()
    assert 80 < found["pairs"] == len(held_out) < 120
    assert {pair["id"] for pair in found["inconsistent"]} == {name for name in held_out if name.endswith("1")}
    assert list(found["categories"]) == ["odd"]


def test_fixing_only_the_pairs_that_were_read_shows_no_gain():
    made, earlier = first_run(flipping(25))
    held_out = held_out_ids()
    shown = bothways("calibrate").output.partition("rubric from: ")[2].partition(" and ")[0].split(", ")
    assert len(shown) == 10
    assert not held_out & set(shown)
    _, found = revise(
        made, earlier, lambda task, a, b: (flipping(25) if f"q{task}" in held_out else knowing)(task, a, b)
    )
    assert found["flip_rate"]["change"] == 0


@pytest.mark.parametrize("labelled", [True, False])
def test_curing_flips_with_ties_is_no_gain(labelled):
    result, found = revise(*first_run(flipping(25), labelled), lambda task, a, b: "TIE")
    assert (found["flip_rate"]["after"], found["clear_wins_found"]["after"], result.exit_code) == (0, 0, 1)
    assert found["clear_wins_from"] == ("labels" if labelled else "earlier_run")


def test_more_flips_are_an_objection():
    result, _ = revise(*first_run(knowing), flipping(20))
    assert (result.exit_code, "less consistent" in result.output) == (1, True)


def test_other_pairs_are_refused():
    _, earlier = first_run(knowing)
    others = saved(with_verdicts(rows(300)[200:], knowing))
    assert bothways("calibrate", others, "--judge", "recorded", "--against", earlier).exit_code == 2
    assert bothways("calibrate", "--against", earlier).exit_code == 2
