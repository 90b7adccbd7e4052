"""The settings of judging: which presentations, how fast, and for how much."""

from pydantic import Field, NonNegativeFloat

from bothways.section import RequestSettings


class SwapSettings(RequestSettings):
    concurrency: int = Field(16, ge=1, le=4096, description="Most judge calls in flight.")
    requests_per_minute: float | None = Field(None, gt=0, description="Most judge calls a minute.")
    tokens_per_minute: float | None = Field(None, gt=0, description="Most judge tokens a minute.")
    max_calls: int | None = Field(None, ge=0, description="Stop, resumably, after this many judge calls.")
    max_cost: float | None = Field(None, ge=0, description="Stop, resumably, at this many US dollars.")
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = Field(
        None, description="Dollars per million input and output tokens, in place of the list price."
    )
    cache: bool = Field(True, description="Reuse stored verdicts.")
    batch: bool = Field(False, description="Judge through the provider's batch API.")
    repeats: int = Field(1, ge=1, le=100, description="Times to judge each order, to tell noise from bias.")
    controls: bool = Field(True, description="Test a judge that rarely picks a side on known winners.")
    early_stop: bool = Field(False, description="Stop judging once the decision is settled.")
    swap_sample: int | None = Field(None, ge=50, description="Judge both orders on only this many cases.")
    seed: int = Field(0, description="Seeds every random order and sample.")
    progress: bool = Field(True, description="Show a progress bar on a terminal.")
