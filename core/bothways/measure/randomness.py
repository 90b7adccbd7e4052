"""Tells when labels visibly do not sit on a random sample of the pairs."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

from bothways.model import INCONSISTENT
from bothways.resolve.outcomes import JudgedPair

INCONSISTENT_PAIRS = "inconsistent pairs"

_FALSE_ALARMS = 0.01
_KINDS: dict[str | None, str] = {
    "candidate": "the candidate's wins",
    "baseline": "the candidate's losses",
    "tie": "ties",
    "invalid": "invalid pairs",
    **dict.fromkeys(INCONSISTENT, INCONSISTENT_PAIRS),
}
_GROUPINGS: tuple[Callable[[JudgedPair], str], ...] = (
    lambda pair: _KINDS[pair.outcome],
    lambda pair: f"pairs of the category {pair.category!r}",
)


class Skew(NamedTuple):
    group: str
    of_labelled: float
    of_all: float

    def __str__(self) -> str:
        return f"{self.group} are {self.of_labelled:.0%} of the labelled pairs and {self.of_all:.0%} of all"


def skews(labelled: Sequence[JudgedPair], unlabelled: Sequence[JudgedPair]) -> list[Skew]:
    """The groups whose share of the labels is far beyond chance, by Chernoff's bound over cases."""
    if not labelled or not unlabelled:
        return []
    parts = (labelled, unlabelled)
    counts = [Counter(group for grouping in _GROUPINGS for group in map(grouping, part)) for part in parts]
    sizes = [(len(part), _effective_cases(part)) for part in parts]
    everything = counts[0] + counts[1]
    bar = log(4 * len(everything) / _FALSE_ALARMS)
    found = []
    for group, count in everything.items():
        share = count / (len(labelled) + len(unlabelled))
        surprise = max(
            cases * _divergence(part[group] / pairs, share)
            for part, (pairs, cases) in zip(counts, sizes, strict=True)
        )
        if surprise > bar:
            found.append(Skew(group, counts[0][group] / len(labelled), share))
    return sorted(found, key=lambda skew: (skew.of_all - skew.of_labelled, skew.group))


def _effective_cases(pairs: Sequence[JudgedPair]) -> float:
    return len(pairs) ** 2 / sum(size**2 for size in Counter(pair.case for pair in pairs).values())


def _divergence(seen: float, expected: float) -> float:
    return sum(p * log(p / q) for p, q in ((seen, expected), (1 - seen, 1 - expected)) if p)
