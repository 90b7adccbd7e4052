"""A variant on a server: its rows, with their trajectories and people's scores where those are asked for."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bothways.pairs.outputs import Output, Variant
from bothways.settings import Settings
from bothways_langfuse.api import Api, session
from bothways_langfuse.labels import human_scores
from bothways_langfuse.outputs import key_space, model_names, output_of
from bothways_langfuse.shapes import Observation, VariantRef
from bothways_langfuse.trajectory import add_trajectories


@dataclass(slots=True, kw_only=True)
class Source:
    name: str
    ref: VariantRef
    rows: Callable[[Api], Awaitable[list[Observation]]]
    dataset: str | None = None
    model_names: tuple[str, ...] = ()

    def variant(self, settings: Settings) -> Variant:
        def outputs() -> list[Output]:
            found = session(settings, self._outputs)
            if not self.ref.experiment:
                variant.model_names = model_names(output.metadata for output in found)
            return found

        variant = Variant(
            name=self.name,
            outputs=outputs,
            platform="langfuse",
            identity=f"langfuse:{self.ref.project}:{self.ref.experiment or self.name}",
            aliases=(self.ref.experiment,) if self.ref.experiment else (),
            key_space=key_space(self.dataset),
            model_names=self.model_names,
            ref=self.ref.model_dump(mode="json"),
            windowed=not self.ref.experiment,
        )
        return variant

    async def _outputs(self, api: Api) -> list[Output]:
        rows = sorted(await self.rows(api), key=lambda row: (row.start_time, row.trace_id))
        if api.settings.trajectory:
            await add_trajectories(api, rows)
        scores = await human_scores(api, rows)
        return [_output(api, row, score) for row, score in zip(rows, scores, strict=True)]


def _output(api: Api, row: Observation, human_score: float | None) -> Output:
    output = output_of(row)
    output.url = api.link("traces", row.trace_id, query=[("observation", row.id)] if row.id else [])
    output.human_score = human_score
    return output
