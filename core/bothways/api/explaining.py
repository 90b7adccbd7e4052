"""`bothways explain`: the calls that find a run's themes, with the cache and the limits of any other call."""

from typing import NamedTuple

from bothways.errors import InputError, ServiceError
from bothways.judges.base import Judge, Messages, Presentation
from bothways.judges.prices import estimate_tokens
from bothways.judges.registry import load_judge
from bothways.model import is_recorded
from bothways.report.explanations import Themes
from bothways.report.themes import find_themes, groups_of
from bothways.report.view import RunView
from bothways.settings import Settings
from bothways.store.records import Usage
from bothways.swap.caller import Caller
from bothways.swap.spending import TYPICAL_OUTPUT_TOKENS, Budget, Tally

_NOT_MODELS = ("recorded", "python")


class Explained(NamedTuple):
    themes: Themes
    # On a dry run, what it would spend.
    usage: Usage


async def explain(view: RunView, settings: Settings, *, dry_run: bool = False) -> Explained:
    """`view` is that of the criterion to explain."""
    groups = groups_of(view)
    writer = _writer(view, settings)
    budget, tally = Budget(settings.max_calls, settings.max_cost), Tally()
    caller = Caller(writer, view.store.verdicts, budget, settings)

    async def ask(messages: Messages, _assumed: str) -> str:
        try:
            request = caller.cache.request(Presentation(*messages, ""))
            return (await caller.verdict(request, tally)).reply.text
        except ServiceError as error:
            # No further call starts, and those in flight are still stored.
            budget.halted = budget.halted or error
            return ""

    async def rehearse(messages: Messages, assumed: str) -> str:
        if stored := caller.cache.find(caller.cache.request(Presentation(*messages, ""))):
            return stored.reply.text
        tokens = estimate_tokens(messages)
        tally.calls += 1
        tally.input_tokens += tokens
        tally.output_tokens += TYPICAL_OUTPUT_TOKENS
        if price := caller.spending.price:
            tally.cost = (tally.cost or 0) + price.cost(tokens, 0, TYPICAL_OUTPUT_TOKENS)
        return assumed

    if dry_run:
        found = [await find_themes(group, rehearse) for group in groups]
    else:
        async with writer:
            found = [await find_themes(group, ask) for group in groups]
    if budget.halted:
        raise ServiceError(
            f"The themes are incomplete: {str(budget.halted).rstrip('.')}. The answers so far are stored, "
            "so running `bothways explain` again continues from there."
        )
    return Explained(
        Themes(model=writer.identity.name, criterion=view.criterion, groups=found), tally.usage()
    )


def _writer(view: RunView, settings: Settings) -> Judge:
    """The model that the settings name, or else the one that judged the run."""
    judge = view.report.judge
    own = next((each for each in judge.members or [judge] if each.provider not in _NOT_MODELS), None)
    chosen = None if is_recorded(settings.judge) else settings.judge
    name = chosen or (own and own.name)
    writer = load_judge(name, settings).writer() if name else None
    if writer is None:
        raise InputError(
            "Themes are written by a language model, and this judge is not one. "
            "Name a model with --judge, such as --judge openai:MODEL."
        )
    if own and not chosen and writer.identity.endpoint != own.endpoint:
        raise InputError(
            f"The run was judged at {own.endpoint}, but {own.name} now leads to {writer.identity.endpoint}. "
            f"Restore the address, or give --judge {own.name} to send the judge's reasons there."
        )
    return writer
