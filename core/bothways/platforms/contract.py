"""The tests that every adapter must pass. Needs pytest; docs/writing-an-adapter.md shows how to use them."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple, Protocol

import pytest

import bothways
from bothways.model import Verdict
from bothways.platforms.adapter import Adapter, Review, ReviewItem
from bothways.platforms.spans import ToolStep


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


def by_criterion(task: str, a: str, b: str, criteria: Mapping[str, str]) -> dict[str, str]:
    return {"depth": prefers_longer(task, a, b), "brevity": abstains_on_some(task, a, b)}


def assert_scores_match(platform: Platform, report: Any, prefix: str = "bothways") -> None:
    """`report` may be that of one criterion. The row of an unanswered case scores 0, and is among the losses."""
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
        assert (report.wins, report.losses, report.ties) == (6, 4, 2)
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

    def test_each_criterion_has_scores_of_its_own(self, platform: Platform) -> None:
        sources, criteria = (
            platform.load(SAMPLES),
            {"depth": "Which says more?", "brevity": "Which is shorter?"},
        )
        for _ in range(2):
            report = bothways.compare(*sources, judge=by_criterion, criteria=criteria, push=True)
            assert report.criteria["depth"].win_rate != report.criteria["brevity"].win_rate
            assert_scores_match(platform, report)
            for name in criteria:
                assert_scores_match(platform, report.criteria[name], f"bothways_{name}")


def _shown(*sources: str, **settings: Any) -> set[frozenset[str]]:
    """The two outputs of each pair that the judge is shown."""
    shown = set()

    def judge(task: str, a: str, b: str) -> str:
        shown.add(frozenset((a, b)))
        return "TIE"

    bothways.compare(*sources, judge=judge, controls=False, **settings)
    return shown


TRIALS = [Sample("Again?", f"Old {n}.", f"New {n}.") for n in (2, 0, 3, 1)]


class TrialContract:
    """For a platform whose `load` stores samples with equal input as trials, in the order given."""

    def test_the_nth_trial_meets_the_nth(self, platform: Platform) -> None:
        assert _shown(*platform.load(TRIALS)) == {frozenset(sample[1:]) for sample in TRIALS}


class ScorerContract:
    """For a scorer inside the platform's eval loop. It needs a `score` fixture.

    `score(samples, judge)` stores the baseline's outputs, runs the candidate's through the scorer in order, and
    returns the report on that run.
    """

    def test_the_scorer_and_its_report_pair_trials_in_order(self, score: Callable[..., Any]) -> None:
        shown = []

        def judge(task: str, a: str, b: str) -> str:
            shown.append(frozenset((a, b)))
            return "A" if a > b else "B"

        report = score(TRIALS, judge)
        assert set(shown) == {frozenset(sample[1:]) for sample in TRIALS}
        assert (report.cases, report.pairs, len(shown)) == (1, 4, 8)


class TrajectoryContract:
    """For a platform that records tool calls as spans. It needs a `load_agent` fixture.

    `load_agent(steps, answer)` stores one case whose baseline is the bare `answer`, and whose candidate made
    these tool calls before the same answer. It returns the SOURCE strings.
    """

    def test_the_judge_sees_each_call_with_its_result_or_error(
        self, load_agent: Callable[[Sequence[ToolStep], str], list[str]]
    ) -> None:
        steps = [
            ToolStep("search", {"q": "rain"}, None, "timed out"),
            ToolStep("search", {"q": "rain"}, "Wet"),
        ]
        call = '[assistant]\nTool call: search\n{\n  "q": "rain"\n}\n\n[tool]\n'
        expected = f"{call}Error: timed out\n\n{call}Wet\n\n[assistant]\nIt rains."
        assert _shown(*load_agent(steps, "It rains."), trajectory=True) == {
            frozenset(("It rains.", expected))
        }


class ReviewContract:
    """For a platform with a review queue. It needs `adapter` and `vote` fixtures, and an empty `review`.

    `vote(task, verdicts)` answers the queued item with that task, once as each of several reviewers.
    """

    def test_each_reviewers_vote_comes_back_for_the_core_to_count(
        self, adapter: Adapter, review: Review, vote: Callable[[str, Sequence[Verdict]], None]
    ) -> None:
        votes: dict[str, list[Verdict]] = {
            "most": ["A", "A", "B", "TIE"],
            "split": ["A", "B"],
            "one": ["TIE"],
        }
        review.items = [
            ReviewItem(key=key, task=f"{key}?", reference=None, a="Left.", b="Right.", candidate=None)
            for key in (*votes, "none")
        ]
        assert adapter.send_review(review).confirmed == 4
        for key, verdicts in votes.items():
            vote(f"{key}?", verdicts)
        fetched = adapter.fetch_review(review)
        found = {
            key: [each] if isinstance(each, str) else sorted(each.values()) for key, each in fetched.items()
        }
        assert {key: each for key, each in found.items() if each} == votes
