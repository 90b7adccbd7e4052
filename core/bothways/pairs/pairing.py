"""Matches two variants' outputs by case. Trials meet one to one, and whatever is left is counted."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from operator import attrgetter
from typing import TypeAlias

from bothways.errors import InputError
from bothways.model import Label, Side
from bothways.pairs.held import Held
from bothways.pairs.joins import refuse_different_questions
from bothways.pairs.outputs import Output
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.prepare import PairMaker
from bothways.pairs.render import digest
from bothways.pairs.rendered import Rendered, rendered
from bothways.pairs.settings import SourceSettings

Key: TypeAlias = Callable[[Held], str | None]
Match: TypeAlias = tuple[Rendered, Rendered]
# The baseline's and the candidate's trials of one task.
Trials: TypeAlias = tuple[list[Held], list[Held]]

_SIDES: tuple[Side, Side] = ("baseline", "candidate")


@dataclass(frozen=True)
class Coverage:
    """What the platforms say about rows that are not there. See `Variant.was_asked` and `Variant.pending`."""

    was_asked: Callable[[Output], bool] | None = None
    baseline_pending: int = 0
    candidate_pending: int = 0
    # The user asked for the part that exists, so pending rows are only left out.
    partial: bool = False
    omits_failures: bool = False


def by_case(item: Held) -> str | None:
    return item.case


def by_platform_key(item: Held) -> str | None:
    return item.platform_key or item.case


def by_named_key(item: Held) -> str | None:
    return item.named_key


def pair_row(
    baseline: Rendered, candidate: Rendered, maker: PairMaker, label: Label | None = None
) -> list[Pair | Skipped]:
    """One pair, or both outputs as skipped."""
    if baseline.usable and candidate.usable:
        if not (baseline.text or candidate.text):
            # As a tie, a suite that produced nothing at all would pass.
            return [maker.skipped(item, "both_empty") for item in (baseline, candidate)]
        pair = maker.pair(baseline, candidate, label)
        # Rendering the reference may have met an attachment.
        if baseline.usable and candidate.usable:
            return [pair]
    if baseline.usable:
        return [*maker.unanswered(baseline, candidate)]
    return [maker.skipped(item, "no_counterpart") for item in (baseline, candidate)]


def pair_outputs(
    baseline: Output, candidate: Output, settings: SourceSettings, model_names: Iterable[str] = ()
) -> list[Pair | Skipped]:
    """`pair_row` for two outputs that are judged by themselves."""
    return pair_row(
        rendered(baseline, "baseline", "The pair", settings),
        rendered(candidate, "candidate", "The pair", settings),
        PairMaker.of(settings, model_names),
    )


def pair_variants(
    baseline: Sequence[Held],
    candidate: Sequence[Held],
    maker: PairMaker,
    key: Key,
    coverage: Coverage | None = None,
) -> Iterator[Pair | Skipped]:
    baselines, candidates = (
        _grouped([item for item in side if not item.superseded], key) for side in (baseline, candidate)
    )
    keyless = baselines.pop(None, []), candidates.pop(None, [])
    # A candidate with no row at all has failed every case.
    if (candidate or not baseline) and not baselines.keys() & candidates.keys():
        raise InputError(
            f"The two variants share no case. The baseline has {_example(baseline, key)}; the candidate has "
            f"{_example(candidate, key)}. Run both on the same cases, or name a key they share with --pair-by."
        )
    tasks = [
        trials
        for name in baselines | candidates
        for trials in _same_task(
            baselines.get(name, []), candidates.get(name, []), trusted=key is by_named_key
        )
    ]
    refuse_different_questions([(left[0], right[0]) for left, right in tasks if left and right])
    absences = _Absences(maker, coverage or Coverage(), tasks)
    yield from (absences.of(item.load("baseline"), "no_key") for item in keyless[0])
    yield from (maker.skipped(item.load("candidate"), "no_key") for item in keyless[1])
    for lefts, rights in tasks:
        loaded = [item.load("baseline") for item in lefts], [item.load("candidate") for item in rights]
        yield from _pair_trials(*loaded, maker, absences)
    for side, items in zip(_SIDES, (baseline, candidate), strict=True):
        yield from (maker.skipped(item.load(side), "superseded") for item in items if item.superseded)
    yield from absences.still_pending()


class _Absences:
    """Decides what a baseline output means when the candidate has no row for it."""

    def __init__(self, maker: PairMaker, coverage: Coverage, tasks: Sequence[Trials]) -> None:
        self._maker = maker
        self._was_asked = coverage.was_asked or (lambda _: True)
        self._omits_failures = coverage.omits_failures
        self._unfinished = "not_asked" if coverage.partial else "pending"
        self._pending: dict[Side, int] = {
            "baseline": coverage.baseline_pending,
            "candidate": coverage.candidate_pending,
        }
        sizes = {(len(baselines), len(candidates)) for baselines, candidates in tasks if baselines}
        self._most_trials = max((candidates for _, candidates in sizes), default=0)
        self._largest_share = max((candidates / baselines for baselines, candidates in sizes), default=0)

    def trials_due(self, baseline_trials: int) -> int:
        """A candidate that was run fewer times throughout owes no more trials than it has on its fullest case."""
        if self._omits_failures:
            return baseline_trials
        return max(1, min(self._most_trials, ceil(self._largest_share * baseline_trials)))

    def of(self, baseline: Rendered, reason: str) -> Skipped:
        skipped = self._maker.skipped(baseline, reason)
        if not self._was_asked(baseline.output):
            return replace(skipped, reason="candidate_not_asked")
        if self._pending["candidate"] > 0:
            self._pending["candidate"] -= 1
            return replace(skipped, reason=f"candidate_{self._unfinished}")
        return replace(skipped, unanswered=baseline.usable)

    def still_pending(self) -> Iterator[Skipped]:
        for side, rows in self._pending.items():
            for number in range(1, rows + 1):
                name = f"pending {number}"
                yield Skipped(reason=f"{side}_{self._unfinished}", side=side, id=name, case=name, task="")


def _grouped(items: Sequence[Held], key: Key) -> dict[str | None, list[Held]]:
    groups: dict[str | None, list[Held]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _example(items: Sequence[Held], key: Key) -> str:
    if not items:
        return "no output"
    return f"the key {key(items[0])!r} with the input {items[0].load('baseline').task[:120]!r}"


def _same_task(baselines: list[Held], candidates: list[Held], *, trusted: bool) -> list[Trials]:
    """A key may cover different tasks: a dataset item was edited, or a case has several wordings or turns.

    A key that the user chose is `trusted` to join outputs whose inputs differ.
    """
    left, right = (_grouped(side, attrgetter("wording")) for side in (baselines, candidates))
    if len(left) == len(right) == 1 and (trusted or baselines[0].case == candidates[0].case):
        return [(baselines, candidates)]
    return [(left.get(task, []), right.get(task, [])) for task in left | right]


def _pair_trials(
    baselines: list[Rendered], candidates: list[Rendered], maker: PairMaker, absences: _Absences
) -> Iterator[Pair | Skipped]:
    if len(baselines) == len(candidates) == 1:
        yield from pair_row(baselines[0], candidates[0], maker)
        return
    candidates, surplus = _without_surplus(in_trial_order(candidates), len(baselines))
    matches, spare_baselines, spare_candidates = _matched(in_trial_order(baselines), candidates)
    for baseline, candidate in matches:
        yield from pair_row(baseline, candidate, maker)
    for item in (*spare_candidates, *surplus):
        yield maker.skipped(item, "extra_trial" if baselines else "candidate_only")
    owed = absences.trials_due(len(baselines)) - len(candidates)
    for number, item in enumerate(spare_baselines):
        if number < owed:
            yield absences.of(item, "missing_trial" if candidates else "baseline_only")
        else:
            yield maker.skipped(item, "extra_trial")


def in_trial_order(trials: list[Rendered]) -> list[Rendered]:
    # The text settles equal trial numbers, so that row order cannot.
    return sorted(trials, key=lambda item: (item.output.trial, not item.usable, digest(item.text)))


def _without_surplus(trials: list[Rendered], most: int) -> tuple[list[Rendered], list[Rendered]]:
    """The candidate's trials that count, and those past the baseline's number, which must not hide a failure."""
    if all(item.usable for item in trials):
        return trials, []
    # Where trial numbers are equal, a digest draws fairly between the failed trials and the others.
    drawn = sorted(
        range(len(trials)), key=lambda at: (trials[at].output.trial, digest(trials[at].case, str(at)))
    )
    return [trials[at] for at in sorted(drawn[:most])], [trials[at] for at in drawn[most:]]


def _matched(
    baselines: list[Rendered], candidates: list[Rendered]
) -> tuple[list[Match], list[Rendered], list[Rendered]]:
    """The matches, and each side's spare trials.

    The nth trial meets the nth. Usable trials whose counterparts failed then meet each other, and the failed
    ones meet what is left.
    """
    matches = [
        (left, right)
        for left, right in zip(baselines, candidates, strict=False)
        if left.usable and right.usable
    ]
    taken = {id(item) for match in matches for item in match}
    lefts, rights = (
        sorted((item for item in side if id(item) not in taken), key=lambda item: not item.usable)
        for side in (baselines, candidates)
    )
    return matches + list(zip(lefts, rights, strict=False)), lefts[len(rights) :], rights[len(lefts) :]
