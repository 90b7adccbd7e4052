"""Braintrust: experiments, logs, datasets and exports in; scores and review rows out."""

from typing import TYPE_CHECKING

from bothways_braintrust.adapter import BraintrustAdapter

if TYPE_CHECKING:
    from bothways_braintrust.scorer import BothWays, compare_eval

__all__ = ["BothWays", "BraintrustAdapter", "compare_eval"]


def __getattr__(name: str) -> object:
    """Loads the scorer on first use, since it needs the SDK and an export does not."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import bothways_braintrust.scorer as scorer

    return getattr(scorer, name)
