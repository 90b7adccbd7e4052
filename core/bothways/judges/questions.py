"""The criteria that a judge is asked about, and the contexts that it is shown."""

from collections.abc import Collection, Mapping
from pathlib import Path

from bothways.criteria import CriteriaSettings
from bothways.errors import InputError

_READY = Path(__file__).with_name("criteria")
CONTEXTS = ("context", "a_context", "b_context")


def criteria_of(settings: CriteriaSettings) -> dict[str, str]:
    """Each criterion's text by its name, with the ready ones filled in."""
    return {name: each.text.strip() or _ready(name) for name, each in settings.criteria.items()}


def _ready(name: str) -> str:
    ready = {path.stem: path for path in sorted(_READY.glob("*.txt"))}
    if name not in ready:
        raise InputError(
            f"The criterion {name!r} has no text. Write it as {name}=TEXT, "
            f"or choose a ready one: {', '.join(ready)}."
        )
    return ready[name].read_text(encoding="utf-8").strip()


def needs_context(criteria: Mapping[str, str]) -> bool:
    return "faithfulness" in criteria and criteria["faithfulness"] == _ready("faithfulness")


def contexts_for(
    named: Collection[str], who: str, shared: str | None, a: str | None, b: str | None
) -> dict[str, str | None]:
    """The values for the context variables that a template or a function names."""
    if (a or b) and named and not {"a_context", "b_context"} <= set(named):
        raise InputError(
            f"Each variant has a context of its own, which {who} would not see. "
            "Let it take `a_context` and `b_context`."
        )
    if shared and "context" not in named:
        a, b = (f"{shared}\n\n{own}" if own else shared for own in (a, b))
    return {name: value for name, value in zip(CONTEXTS, (shared, a, b), strict=True) if name in named}
