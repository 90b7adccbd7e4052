"""Refuses a key that joins the outputs of different questions."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from bothways.errors import InputError
from bothways.pairs.held import Held

# Chinese and Japanese put no space between words, so each of their characters counts as one.
_WORD = re.compile(r"\d+|[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+")
_FEWEST_TO_GENERALISE = 5


def refuse_different_questions(held: Sequence[tuple[Held, Held]]) -> None:
    """`held` has one baseline and one candidate output of each task that a key has paired.

    Their inputs may differ, as when each holds its variant's own prompt. So only the words that tell one
    question from the others are compared.
    """
    differing = [(left, right) for left, right in held if left.task_hash != right.task_hash]
    if not differing:
        return
    sides = [{pair[at].task_hash: pair[at] for pair in held} for at in (0, 1)]
    common = _common_words(sides[0].values()) | _common_words(sides[1].values())
    baseline_questions = {hash(_words(item) - common) for item in sides[0].values()}
    unrelated = []
    for left, right in differing:
        ours, theirs = _words(left) - common, _words(right) - common
        if ours <= theirs or theirs <= ours:
            continue
        if hash(theirs) in baseline_questions:
            raise _refusal(left, right, "The second is the input of another baseline row")
        if not ours & theirs:
            unrelated.append((left, right))
    if len(unrelated) >= _FEWEST_TO_GENERALISE and len(unrelated) > len(differing) / 2:
        raise _refusal(
            *unrelated[0], f"{len(unrelated):,} such pairs of inputs have no telling word in common"
        )


def _words(item: Held) -> frozenset[str]:
    return frozenset(_WORD.findall(item.load("baseline").task.casefold()))


def _common_words(side: Collection[Held]) -> set[str]:
    """The words that most of a side's tasks have."""
    counts = Counter(word for item in side for word in _words(item))
    return {word for word, count in counts.items() if count > max(1, len(side) / 2)}


def _refusal(left: Held, right: Held, evidence: str) -> InputError:
    baseline, candidate = left.load("baseline"), right.load("candidate")
    # Long inputs often share their start.
    shared = next(
        (at for at, (a, b) in enumerate(zip(baseline.task, candidate.task, strict=False)) if a != b), 0
    )
    start = shared - 40 if shared > 100 else 0
    one, other = (item.task[start : start + 160] for item in (baseline, candidate))
    return InputError(
        f"The pairing key joins different questions: {one!r} ({baseline.place}) and {other!r} "
        f"({candidate.place}). {evidence}. Correct the keys, or pair on the input by leaving out --pair-by and "
        "any `case` column."
    )
