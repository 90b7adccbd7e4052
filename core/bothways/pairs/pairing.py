"""Matches two variants' outputs by case. Trials meet one to one, and whatever is left is counted."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from bothways.errors import InputError
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.prepare import PairMaker, Rendered, lookup
from bothways.pairs.render import case_of, digest
from bothways.terms import Label

Key: TypeAlias = Callable[[Rendered], str | None]
Match: TypeAlias = tuple[Rendered, Rendered]


def by_case(item: Rendered) -> str | None:
    return item.case


def by_platform_key(item: Rendered) -> str | None:
    return item.output.key or item.case


def by_named_key(name: str) -> Key:
    return lambda item: lookup(item.output, name)


def pair_row(
    baseline: Rendered, candidate: Rendered, maker: PairMaker, label: Label | None = None
) -> list[Pair | Skipped]:
    """One pair, or both outputs as skipped."""
    if baseline.usable and candidate.usable:
        if not (baseline.text or candidate.text):
            # As a tie, a suite that produced nothing at all would pass.
            return [baseline.skipped("both_empty"), candidate.skipped("both_empty")]
        pair = maker.pair(baseline, candidate, label)
        # Rendering the prompt or the reference may have met an attachment.
        if baseline.usable and candidate.usable:
            return [pair]
    return [baseline.skipped("no_counterpart", unanswered=True), candidate.skipped("no_counterpart")]


def pair_variants(
    baseline: Sequence[Rendered],
    candidate: Sequence[Rendered],
    maker: PairMaker,
    key: Key,
    *,
    named: bool = False,
) -> Iterator[Pair | Skipped]:
    """`named` is true for a key that the user chose, which may join outputs whose inputs differ."""
    baselines, candidates = _grouped(baseline, key), _grouped(candidate, key)
    keyless = baselines.pop(None, []) + candidates.pop(None, [])
    if not baselines.keys() & candidates.keys():
        raise InputError(
            f"The two variants share no case. The baseline has {_example(baseline, key)}; the candidate has "
            f"{_example(candidate, key)}. Run both on the same cases, or name a key they share with --pair-by."
        )
    for item in keyless:
        yield item.skipped("no_key", unanswered=item.side == "baseline")
    for name in baselines | candidates:
        for trials in _same_task(baselines.get(name, []), candidates.get(name, []), trusted=named):
            yield from _pair_trials(*trials, maker)


def _grouped(items: Sequence[Rendered], key: Key) -> dict[str | None, list[Rendered]]:
    groups: dict[str | None, list[Rendered]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _example(items: Sequence[Rendered], key: Key) -> str:
    if not items:
        return "no output"
    first = items[0]
    return f"the key {key(first)!r} with the input {first.task[:120]!r}"


def _same_task(
    baselines: list[Rendered], candidates: list[Rendered], *, trusted: bool
) -> list[tuple[list[Rendered], list[Rendered]]]:
    """A key may cover different tasks: a dataset item was edited, or a case has several wordings or turns."""
    left, right = _grouped(baselines, _by_task), _grouped(candidates, _by_task)
    if len(left) == len(right) == 1 and (trusted or baselines[0].case == candidates[0].case):
        return [(baselines, candidates)]
    return [(left.get(task, []), right.get(task, [])) for task in left | right]


def _by_task(item: Rendered) -> str:
    return f"{item.case} {case_of(item.task)}" if item.output.case else item.case


def _pair_trials(
    baselines: list[Rendered], candidates: list[Rendered], maker: PairMaker
) -> Iterator[Pair | Skipped]:
    baselines, candidates = _in_order(baselines), _in_order(candidates)
    matches = _matched(baselines, candidates)
    for baseline, candidate in matches:
        yield from pair_row(baseline, candidate, maker)
    taken = {id(item) for match in matches for item in match}
    # A spare baseline trial is a loss where the candidate tried and failed, or never answered the case.
    failures = sum(not item.usable for item in candidates) if matches else len(baselines)
    for item in baselines + candidates:
        if id(item) not in taken:
            lost = item.side == "baseline" and item.usable and failures > 0
            failures -= lost
            yield item.skipped(_reason(item, baselines, candidates, lost=lost), unanswered=lost)


def _reason(item: Rendered, baselines: list[Rendered], candidates: list[Rendered], *, lost: bool) -> str:
    if not (baselines and candidates):
        return f"{item.side}_only"
    others = candidates if item.side == "baseline" else baselines
    return "no_counterpart" if lost or not all(other.usable for other in others) else "extra_trial"


def _in_order(trials: list[Rendered]) -> list[Rendered]:
    if len(trials) < 2:
        return trials
    # The text settles equal trial numbers, so that row order cannot.
    return sorted(trials, key=lambda item: (item.output.trial, not item.usable, digest(item.text)))


def _matched(baselines: list[Rendered], candidates: list[Rendered]) -> list[Match]:
    """The nth trial meets the nth; usable trials whose counterparts failed then meet each other."""
    matches = [
        (left, right)
        for left, right in zip(baselines, candidates, strict=False)
        if left.usable and right.usable
    ]
    taken = {id(item) for match in matches for item in match}
    spare = [
        [item for item in side if item.usable and id(item) not in taken] for side in (baselines, candidates)
    ]
    return matches + list(zip(spare[0], spare[1], strict=False))
