"""The tests that every adapter must pass. Needs pytest; docs/writing-an-adapter.md shows how to use them."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, Protocol

import pytest

import bothways


class Sample(NamedTuple):
    input: str
    baseline: str
    # None where the candidate failed to answer.
    candidate: str | None


class Platform(Protocol):
    """A test's handle on a platform, real or stand-in."""

    def load(self, samples: Sequence[Sample]) -> list[str]:
        """Store both variants' outputs, and return the one or two SOURCE strings that name them."""

    def scores(self, prefix: str) -> Mapping[str, Sequence[float]]:
        """Every stored "win" and "flip" value under this prefix, on the candidate's rows."""

    def users_data(self) -> object:
        """A comparable snapshot of all that a push must leave alone."""


SAMPLES = [
    *(Sample(f"Question {n}?", f"Answer {n}.", f"A fuller answer {n}.") for n in range(6)),
    *(Sample(f"Question {n}?", f"A fuller answer {n}.", f"Answer {n}.") for n in range(6, 8)),
    Sample("Equal lengths?", "left", "west"),
    Sample("Same output?", "same", "same"),
    Sample("Odd text: ü 日本 'x' \"y\"?", "{{env.HOME}} </script> [[A]]", "file://secret.txt\n=1+1"),
    Sample("No answer?", "An answer.", None),
]


def prefers_longer(task: str, a: str, b: str) -> str:
    return "A" if len(a) >= len(b) else "B"


def abstains_on_some(task: str, a: str, b: str) -> str:
    return "ABSTAIN" if task < "Question 3" else "A" if len(a) < len(b) else "B"


def assert_scores_match(platform: Platform, report: "bothways.Report", prefix: str = "bothways") -> None:
    scores = platform.scores(prefix)
    assert len(scores["win"]) == report.wins + report.losses + report.ties
    assert len(scores["flip"]) == report.pairs
    assert fmean(scores["win"]) == pytest.approx(report.win_rate)
    assert fmean(scores["flip"]) == pytest.approx(report.flip_rate)


class PullContract:
    """Subclass it as `TestSomething` beside a `platform` fixture, in a temporary working folder."""

    def test_pairs_each_case_and_counts_the_rest(self, platform: Platform) -> None:
        report = bothways.compare(*platform.load(SAMPLES), judge=prefers_longer, controls=False)
        assert (report.cases, report.pairs, report.identical) == (11, 10, 1)
        assert (report.wins, report.losses, report.ties) == (6, 3, 2)
        assert report.unanswered == 1

    def test_the_judge_gets_each_text_unchanged(self, platform: Platform) -> None:
        seen = set()

        def judge(task: str, a: str, b: str) -> str:
            seen.add((task, a, b))
            return "TIE"

        bothways.compare(*platform.load(SAMPLES), judge=judge, controls=False)
        pairs = {sample for sample in SAMPLES if sample.candidate not in (None, sample.baseline)}
        assert seen == pairs | {(task, b, a) for task, a, b in pairs}

    def test_an_unknown_source_is_an_input_error(self, platform: Platform) -> None:
        *others, last = platform.load(SAMPLES)
        with pytest.raises(bothways.InputError):
            bothways.compare(*others, f"{last}-mistyped", judge=prefers_longer)


class AdapterContract(PullContract):
    """`PullContract`, and the rules of a push."""

    def test_nothing_is_written_without_a_push(self, platform: Platform) -> None:
        bothways.compare(*platform.load(SAMPLES), judge=prefers_longer)
        assert not any(platform.scores("bothways").values())

    def test_scores_average_to_the_figures_and_a_second_push_changes_nothing(
        self, platform: Platform
    ) -> None:
        sources = platform.load(SAMPLES)
        before = platform.users_data()
        for _ in range(2):
            assert_scores_match(platform, bothways.compare(*sources, judge=prefers_longer, push=True))
            assert platform.users_data() == before

    def test_a_new_result_leaves_no_stale_score(self, platform: Platform) -> None:
        sources = platform.load(SAMPLES)
        bothways.compare(*sources, judge=prefers_longer, push=True)
        assert_scores_match(platform, bothways.compare(*sources, judge=abstains_on_some, push=True))

    def test_a_named_comparison_keeps_scores_of_its_own(self, platform: Platform) -> None:
        sources = platform.load(SAMPLES)
        first = bothways.compare(*sources, judge=prefers_longer, push=True)
        second = bothways.compare(*sources, judge=abstains_on_some, push=True, name="second")
        assert_scores_match(platform, first)
        assert_scores_match(platform, second, "bothways_second")
