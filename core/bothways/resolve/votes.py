"""Several people's choices on one pair."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

Choice = TypeVar("Choice", bound=Hashable)


def majority(choices: Iterable[Choice]) -> Choice | None:
    """The choice that more people made than any other. A split at the top counts as none."""
    top = Counter(choices).most_common(2)
    return top[0][0] if top and (len(top) == 1 or top[0][1] > top[1][1]) else None
