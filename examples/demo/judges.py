"""Two offline stand-ins for an LLM judge, so that the demo needs no key."""

import re


def checks_facts(task: str, a: str, b: str) -> str:
    """Stand-in for a sound judge: prefers the answer whose figures are the task's own."""
    lead = _accuracy(task, a) - _accuracy(task, b)
    return "A" if lead > 0 else "B" if lead < 0 else "TIE"


def leans_on_position(task: str, a: str, b: str) -> str:
    """Stand-in for a biased judge: takes the first answer unless the second is far better."""
    return "B" if _accuracy(task, b) - _accuracy(task, a) > 1 else "A"


def _accuracy(task: str, answer: str) -> int:
    """-1 if the answer invents a figure, 0 if it gives none, 1 if it gives only true ones."""
    true, given = (set(re.findall(r"\d+", text)) for text in (task, answer))
    return -1 if given - true else 1 if given else 0
