"""The scores that earlier pushes of one comparison left on a candidate."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bothways_langfuse.api import Api
from bothways_langfuse.plan import listed_in, note_in
from bothways_langfuse.scores import Target, scores_in, scores_where
from bothways_langfuse.shapes import Score

_ENDINGS = (
    "win",
    "flip",
    "decision",
    "win_rate",
    "win_rate_low",
    "win_rate_high",
    "flip_rate",
    "slot_a_share",
)


def notes_for(prefix: str, criteria: Iterable[str], baseline: str) -> dict[str, str]:
    """Kept in each score's metadata, so that any machine can find and replace the comparison's scores."""
    return {"comparison": prefix, "criteria": ",".join(sorted(criteria)), "baseline": baseline}


def score_names(prefix: str, criteria: Iterable[str], endings: Iterable[str]) -> set[str]:
    """Each ending after the comparison's prefix, and after each criterion's."""
    prefixes = [prefix, *(f"{prefix}_{name}" for name in criteria)]
    return {f"{each}_{ending}" for ending in endings for each in prefixes}


@dataclass(slots=True)
class Comparison:
    """Finds one comparison's scores on the `targets`. Each of their names starts with `prefix`."""

    api: Api
    prefix: str
    criteria: Sequence[str]
    targets: Sequence[Target]
    # The names of its figures, beyond the usual ones.
    figures: Sequence[str] = ()

    async def stored(self) -> list[Score]:
        """The scores under its present names, and under the criteria and figures that an earlier push had."""
        names = self._names(self.criteria, self.figures)
        scores = await self._named(names)
        ever_used = self._names(self._every_criterion(scores), self._every_figure(scores))
        # A comparison with a name of its own may have taken such names since.
        others = await self._named(ever_used - names)
        return scores + [score for score in others if note_in(score, "comparison") == self.prefix]

    def notes(self, stored: Sequence[Score], baseline: str) -> Mapping[str, str]:
        figures = ",".join(sorted(self._every_figure(stored) - set(_ENDINGS)))
        return notes_for(self.prefix, self._every_criterion(stored), baseline) | {"figures": figures}

    def _every_criterion(self, stored: Sequence[Score]) -> set[str]:
        return {*self.criteria, *self._noted(stored, "criteria")}

    def _every_figure(self, stored: Sequence[Score]) -> set[str]:
        return {*self.figures, *self._noted(stored, "figures")}

    def _noted(self, stored: Sequence[Score], key: str) -> set[str]:
        """The names that earlier pushes of this comparison listed under `key`."""
        ours = (score for score in stored if note_in(score, "comparison") == self.prefix)
        return {name for score in ours for name in listed_in(score, key)}

    def _names(self, criteria: Iterable[str], figures: Iterable[str]) -> set[str]:
        return score_names(self.prefix, criteria, {*_ENDINGS, *figures})

    async def _named(self, names: set[str]) -> list[Score]:
        """Rows are asked only for the names that they can hold, which keeps the address short."""
        scores: list[Score] = []
        if on_rows := sorted(name for name in names if name.endswith(("_win", "_flip"))):
            traces = (target.trace for target in self.targets if target.trace)
            scores += await scores_in(self.api, traces, {"name": ",".join(on_rows), "source": "API"})
        for experiment in filter(None, (target.experiment for target in self.targets if names)):
            found = await scores_where(self.api, {"experimentId": experiment, "source": "API"})
            scores += [score for score in found if score.name in names]
        return scores
