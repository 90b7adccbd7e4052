"""The settings that choose and pair outputs. They are all that an adapter needs."""

from typing import Any, Literal

from pydantic import Field

from bothways.criteria import CriteriaSettings
from bothways.errors import InputError
from bothways.limits import MAX_PAIRS
from bothways.model import is_recorded
from bothways.section import M, RequestSettings, validated
from bothways.tables.moments import TypedMoment


class SourceSettings(RequestSettings, CriteriaSettings):
    baseline: str | None = Field(None, description="Which of a source's variants is the baseline.")
    candidate: str | None = Field(None, description="Which of a source's variants is the candidate.")
    variants: list[str] = Field([], description="The variants or columns to rank. Empty for all of them.")
    columns: dict[str, str] = Field({}, description='Your names for a file\'s columns: `input = "question"`.')
    pair_by: str | None = Field(None, description="Pair on this metadata or input key.")
    category_by: str = Field("category", description="The metadata key that holds a case's category.")
    context: str | None = Field(
        None,
        description="The column, var, metadata key, observation or span that holds the retrieved context.",
    )
    input_field: str | None = Field(None, description="A dotted path to the task in a structured input.")
    output_field: str | None = Field(None, description="A dotted path to the answer in a structured output.")
    keep_thinking: bool = Field(False, description="Show the judge the thinking at the start of an output.")
    label_values: dict[str, Literal["baseline", "candidate", "tie", ""]] = Field(
        {}, description='What a file\'s own labels mean: `"A>B" = "baseline"`.'
    )
    reruns: Literal["newest", "trials"] = Field(
        "newest", description="For an experiment that was run again: judge the newest rows, or all as trials."
    )
    partial: bool = Field(
        False, description="Judge the rows that exist, even if they are only part of the suite."
    )
    costs: bool = Field(
        False, description="Also read what each output cost, which takes more requests on some platforms."
    )
    label_score: str | None = Field(None, description="The platform score that holds people's ratings.")
    since: TypedMoment | None = Field(None, description="Start of the time window for traces and logs (UTC).")
    until: TypedMoment | None = Field(None, description="End of that window (UTC).")
    trajectory: bool = Field(False, description="Judge an agent's whole transcript with its tool calls.")
    max_pairs: int = Field(MAX_PAIRS, ge=1, le=MAX_PAIRS, description="Refuse a source with more pairs.")
    mask: list[str] = Field([], description="Names to hide from the judge wherever they stand outside code.")
    platforms: dict[str, dict[str, Any]] = Field({}, description="Each adapter's own settings, by its name.")
    _dry_run: bool = False

    @property
    def dry_run(self) -> bool:
        """Under --dry-run, a pull that would itself spend money must refuse."""
        return self._dry_run

    @property
    def recorded(self) -> bool:
        """The verdicts are to come from the source. The whole settings have a `judge`; this section has none."""
        judge = getattr(self, "judge", None)
        return is_recorded(judge)

    def too_many_pairs(self, source: str) -> InputError:
        return InputError(
            f"{source} has over {self.max_pairs:,} pairs, the most in a run (`max_pairs`). "
            "Compare a sample of the cases."
        )

    def for_platform(self, name: str, model: type[M]) -> M:
        """The `[platforms.NAME]` table, checked against an adapter's own model."""
        return validated(model, self.platforms.get(name, {}), f"settings of {name}")
