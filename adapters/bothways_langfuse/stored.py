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


@dataclass(slots=True)
class Comparison:
    """`prefix` starts the name of each of its scores."""

    api: Api
    prefix: str
    criteria: Sequence[str]
    targets: Sequence[Target]
    # The names of its figures, beyond the usual ones.
    figures: Sequence[str] = ()

    async def stored(self) -> list[Score]:
        """Those of its own names, and those of the criteria and figures that an earlier push had."""
        names = self._names(self.criteria, self.figures)
        scores = await self._named(names)
        earlier = (self.ever(scores, key) for key in ("criteria", "figures"))
        # A comparison with a name of its own may have taken such names since.
        others = await self._named(self._names(*earlier) - names)
        return scores + [score for score in others if note_in(score, "comparison") == self.prefix]

    def notes(self, stored: Sequence[Score], baseline: str) -> Mapping[str, str]:
        figures = ",".join(sorted(self.ever(stored, "figures") - set(_ENDINGS)))
        return notes_for(self.prefix, self.ever(stored, "criteria"), baseline) | {"figures": figures}

    def ever(self, stored: Sequence[Score], key: str) -> set[str]:
        ours = (score for score in stored if note_in(score, "comparison") == self.prefix)
        current = self.criteria if key == "criteria" else self.figures
        return {*current, *(name for score in ours for name in listed_in(score, key))}

    def _names(self, criteria: Iterable[str], figures: Iterable[str]) -> set[str]:
        prefixes = [self.prefix, *(f"{self.prefix}_{name}" for name in criteria)]
        return {f"{prefix}_{ending}" for ending in {*_ENDINGS, *figures} for prefix in prefixes}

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
