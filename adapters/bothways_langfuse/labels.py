"""People's scores of single outputs, named by the `label_score` setting."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from bothways.errors import InputError, nearest
from bothways_langfuse.api import Api
from bothways_langfuse.scores import Target, scores_in, target_of
from bothways_langfuse.shapes import Named, Observation, Page, Score, ScoreConfig, parsed

# The third source, EVAL, is Langfuse's own model judge.
_PEOPLE = {"source": "ANNOTATION,API"}


async def human_scores(api: Api, rows: Sequence[Observation]) -> list[float | None]:
    """For each row, the mean of its own ratings or, failing those, of its trace's."""
    name = api.settings.label_score
    if not name:
        return [None] * len(rows)
    scores = await scores_in(api, (row.trace_id for row in rows), {**_PEOPLE, "name": name})
    if not scores:
        await _check_name(api, name)
    ratings = await _ratings(api, scores)
    found = (ratings[Target(row.trace_id, row.id)] or ratings[Target(row.trace_id)] for row in rows)
    return [fmean(values) if values else None for values in found]


async def _check_name(api: Api, name: str) -> None:
    """An experiment that nobody has rated yet is fine; a name that the whole project lacks is a mistake."""
    async for page in api.pages("v3/scores", {**_PEOPLE, "name": name}):
        if page.data:
            return
    newest = await api.get(Page, "v3/scores", {**_PEOPLE, "limit": 100})
    names = (parsed(Named, score, "v3/scores").name for score in newest.data)
    raise InputError(f"label_score: people gave no Langfuse score {name!r}. Nearest: {nearest(name, names)}.")


async def _ratings(api: Api, scores: Sequence[Score]) -> dict[Target, list[float]]:
    worded = any(isinstance(score.value, str) for score in scores)
    configs = await api.rows(ScoreConfig, "score-configs") if worded else []
    numbers = {(config.id, each.label): each.value for config in configs for each in config.categories or ()}
    ratings = defaultdict(list)
    for score in scores:
        value = (
            numbers.get((score.config_id or "", score.value)) if isinstance(score.value, str) else score.value
        )
        if value is None:
            raise unordered(score.name, score.value)
        ratings[target_of(score)].append(value)
    return ratings


def unordered(name: str, value: object) -> InputError:
    return InputError(
        f"label_score: the score {name!r} has the value {value!r}, which does not stand for a number. "
        "Choose a numeric or boolean score, or on a server a categorical one with a score config."
    )
