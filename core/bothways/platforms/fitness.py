"""Refuses pairs on which a run's criteria could not be judged as the user means them."""

from bothways.criteria import CriteriaSettings
from bothways.errors import InputError
from bothways.platforms.pull import Stored

NO_CONTEXT = (
    "Faithfulness is judged against the retrieved context. Add a `context` column, name the column, var, "
    "observation or span that holds it with --context, or leave that criterion out."
)


def refuse_unfit_for_criteria(stored: Stored, settings: CriteriaSettings, *, needs_context: bool) -> None:
    # Some tasks retrieve nothing, but without most contexts a pass would rest on ties.
    for side, contexts in (("baseline", stored.baseline_contexts), ("candidate", stored.candidate_contexts)):
        if needs_context and 2 * contexts < stored.pairs:
            raise InputError(
                f"The {side} has a context in {contexts:,} of {stored.pairs:,} pairs. {NO_CONTEXT}"
            )
    first = next(iter(settings.criteria), None)
    if first and stored.labelled and not settings.criteria[first].gated:
        raise InputError(
            f"The source's labels count for the first criterion, and {first!r} is not gated, so they could not "
            f"block a pass. Put a gated criterion first. A column {first}_label still counts for {first!r}."
        )
