"""Which variant is the baseline, and which variants of two sources belong together, where the user does not say."""

import re
from collections.abc import Callable, Iterable, Sequence

from bothways.pairs.outputs import Variant

_BASELINE_WORDS = {
    "baseline",
    "base",
    "old",
    "before",
    "previous",
    "control",
    "champion",
    "main",
    "master",
    "prod",
    "production",
}
_CANDIDATE_WORDS = {"candidate", "new", "after", "treatment", "challenger", "proposed", "pr"}


def baseline_by_name(one: Variant, other: Variant) -> Variant | None:
    """For names that speak for themselves, such as `old` and `new`, or `prompt_old` and `prompt_new`."""
    fitting = [
        baseline
        for baseline, candidate in ((one, other), (other, one))
        if _speaks(_words(baseline.name), _words(candidate.name))
    ]
    return fitting[0] if len(fitting) == 1 else None


def counterparts(
    baselines: Sequence[Variant], candidates: Sequence[Variant]
) -> list[tuple[Variant, Variant]]:
    """The same column in two evals: by name, else by an alias, and last by position."""
    spellings: list[Callable[[Variant], Iterable[str]]] = [
        lambda variant: [variant.name],
        lambda variant: [alias for alias in variant.aliases if not _is_position(alias)],
    ]
    if len(baselines) == len(candidates):
        spellings.append(lambda variant: filter(_is_position, variant.aliases))
    matched: dict[int, int] = {}
    for spelt in spellings:
        left = _by_unique_spelling(baselines, matched.keys(), spelt)
        right = _by_unique_spelling(candidates, matched.values(), spelt)
        for spelling, index in left.items():
            if spelling in right and index not in matched and right[spelling] not in matched.values():
                matched[index] = right[spelling]
    return [(baselines[index], candidates[matched[index]]) for index in sorted(matched)]


def _by_unique_spelling(
    variants: Sequence[Variant], taken: Iterable[int], spelt: Callable[[Variant], Iterable[str]]
) -> dict[str, int]:
    holders: dict[str, set[int]] = {}
    for index in sorted(set(range(len(variants))) - set(taken)):
        for spelling in spelt(variants[index]):
            holders.setdefault(spelling, set()).add(index)
    return {spelling: min(indexes) for spelling, indexes in holders.items() if len(indexes) == 1}


def _is_position(alias: str) -> bool:
    return alias.removeprefix("#").isdecimal()


def _speaks(baseline: set[str], candidate: set[str]) -> bool:
    ours, theirs = baseline - candidate, candidate - baseline
    if len(ours) == len(theirs) == 1 and ours <= _BASELINE_WORDS and theirs <= _CANDIDATE_WORDS:
        return True
    return baseline == {"baseline"} or candidate == {"candidate"}


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower()))
