"""Refuses a key that joins the outputs of different questions."""

import re
from collections import Counter
from collections.abc import Sequence

from bothways.errors import InputError
from bothways.pairs.prepare import Rendered

# Chinese and Japanese put no space between words, so each of their characters counts as one.
_WORD = re.compile(r"\d+|[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+")
_FEWEST_TO_GENERALISE = 5


def refuse_different_questions(joined: Sequence[tuple[Rendered, Rendered]]) -> None:
    """`joined` has one baseline and one candidate output of each task that a key has paired.

    Their inputs may differ, as when each holds its variant's own prompt. So only the words that tell one
    question from the others are compared.
    """
    differing = [(left, right) for left, right in joined if left.task != right.task]
    if not differing:
        return
    words = _telling_words({left.task for left, _ in joined}, {right.task for _, right in joined})
    baseline_questions = {words[left.task] for left, _ in joined}
    unrelated = []
    for left, right in differing:
        ours, theirs = words[left.task], words[right.task]
        if ours <= theirs or theirs <= ours:
            continue
        if theirs in baseline_questions:
            raise _refusal(left, right, "The second is the input of another baseline row")
        if not ours & theirs:
            unrelated.append((left, right))
    if len(unrelated) >= _FEWEST_TO_GENERALISE and len(unrelated) > len(differing) / 2:
        raise _refusal(
            *unrelated[0], f"{len(unrelated):,} such pairs of inputs have no telling word in common"
        )


def _telling_words(*sides: set[str]) -> dict[str, frozenset[str]]:
    """Each task's words, less those that most tasks of either side have."""
    words = {task: frozenset(_WORD.findall(task.casefold())) for side in sides for task in side}
    common: set[str] = set()
    for side in sides:
        counts = Counter(word for task in side for word in words[task])
        common.update(word for word, count in counts.items() if count > max(1, len(side) / 2))
    return {task: found - common for task, found in words.items()}


def _refusal(baseline: Rendered, candidate: Rendered, evidence: str) -> InputError:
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
