"""A variant on a server: its rows, with their details and people's scores where those are asked for."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from bothways.pairs.outputs import Output, Variant
from bothways.pairs.settings import SourceSettings
from bothways.platforms.reruns import asked_of
from bothways_langfuse.api import Api, session
from bothways_langfuse.labels import human_scores
from bothways_langfuse.outputs import key_space, model_names, output_of
from bothways_langfuse.progress import Progress, in_order, settled
from bothways_langfuse.shapes import Observation, VariantRef
from bothways_langfuse.spans import Trace, add_details, traces_for


@dataclass(slots=True, kw_only=True)
class Source:
    name: str
    ref: VariantRef
    rows: Callable[[Api], Awaitable[list[Observation]]]
    # How many rows have arrived, where that is cheaper than reading them.
    count: Callable[[Api], Awaitable[int]] | None = None
    dataset: str | None = None
    model_names: tuple[str, ...] = ()

    def variant(self, settings: SourceSettings, chosen: Progress | None = None) -> Variant:
        """Given `chosen`, the variant has those rows, and does not read the experiment again."""
        variant = Variant(
            name=self.name,
            outputs=lambda: session(settings, partial(self._outputs, variant=variant, progress=chosen)),
            platform="langfuse",
            identity=f"langfuse:{self.ref.project}:{self.ref.experiment or self.name}",
            aliases=(self.ref.experiment,) if self.ref.experiment else (),
            key_space=key_space(self.dataset),
            model_names=self.model_names,
            ref=self.ref.model_dump(mode="json"),
            windowed=not self.ref.experiment,
        )
        return variant

    async def _outputs(self, api: Api, variant: Variant, progress: Progress | None) -> list[Output]:
        if self.ref.experiment:
            progress = progress or await settled(api, self.dataset, self.rows, self.count)
            rows, variant.pending = progress.rows, progress.pending
            if self.dataset and (suite := progress.suite) is not None:
                variant.was_asked = asked_of(self.dataset, lambda: suite)
        else:
            rows = in_order(await self.rows(api))
            variant.model_names = model_names(row.metadata for row in rows)
            # A request that fails leaves a trace too, so an input with no trace was never asked.
            variant.was_asked = lambda _: False
        traces, scores = await traces_for(api, rows), await human_scores(api, rows)
        return [
            _output(api, row, traces.get(row.trace_id, {}), score)
            for row, score in zip(rows, scores, strict=True)
        ]


def _output(api: Api, row: Observation, trace: Trace, human_score: float | None) -> Output:
    output = output_of(row)
    add_details(output, row, trace, api.settings)
    output.url = api.link("traces", row.trace_id, query=[("observation", row.id)] if row.id else [])
    output.human_score = human_score
    return output
