"""An adapter pulls a platform's outputs and pushes neutral scores back. Nothing else is its job."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from bothways.errors import InputError
from bothways.model import OVERALL, Outcome, Verdict
from bothways.pairs.outputs import Rows, Variant
from bothways.pairs.settings import SourceSettings

if TYPE_CHECKING:
    from bothways.report.model import Report

# Each reviewer's own answer, by the reviewer's name or id. ABSTAIN means that the reviewer skipped the pair.
Votes: TypeAlias = Mapping[str, Verdict]


@dataclass(slots=True, kw_only=True)
class RowScore:
    """The scores of one row. Where one is None, the row must be left with no score of that name."""

    # `Output.ref` of each side. None for a side that has no row, or whose rows are on another platform.
    candidate: Any
    baseline: Any = None
    win: float | None = None
    # 1 or 0; in a ranking, the share of its match-ups that flipped.
    flip: float | None = None
    # None for an output that made no pair.
    outcome: Outcome | None = None
    # The baseline's name, the outcome and the judge's reasons, as plain text.
    comment: str = ""
    # Each criterion's scores, from `PairJudge`. Empty in a push, where each criterion has a `Push` of its own.
    criteria: Mapping[str, "RowScore"] = field(default_factory=dict)

    def values(self, prefix: str) -> dict[str, float]:
        """The scores that exist, by their full names."""
        scores = {f"{prefix}_win": self.win, f"{prefix}_flip": self.flip}
        return {name: float(value) for name, value in scores.items() if value is not None}

    def by_prefix(self, prefix: str) -> dict[str, "RowScore"]:
        """These scores and each criterion's, by the start of their names."""
        return {prefix: self} | {f"{prefix}_{name}": row for name, row in self.criteria.items()}


@dataclass(slots=True, kw_only=True)
class Push:
    """Everything to write for one candidate and one criterion. `rows` covers every pulled output, scored or not."""

    report: "Report"
    # `Variant.ref` of each side; the baseline's is None if it is on another platform.
    candidate: Any
    baseline: Any
    rows: Sequence[RowScore]
    # Starts each score's name: f"{prefix}_win". For a criterion it is f"{base_prefix}_{criterion}".
    prefix: str = "bothways"
    criterion: str = OVERALL
    dry_run: bool = False
    # For any file that the push writes.
    out: Path = Path("out")
    # The rest comes from the report, unless a ranking gives its own.
    # The experiment's figures, named without the prefix.
    figures: Mapping[str, float | None] = field(default_factory=dict)
    decision: str = ""
    baseline_name: str = ""

    def __post_init__(self) -> None:
        report = self.report
        low, high = report.win_rate_interval or (None, None)
        self.figures = self.figures or {
            "win_rate": report.win_rate,
            "win_rate_low": low,
            "win_rate_high": high,
            "flip_rate": report.flip_rate,
            "slot_a_share": report.slot_a_share,
        }
        self.decision = self.decision or report.gate.decision
        self.baseline_name = self.baseline_name or report.baseline.name

    @property
    def base_prefix(self) -> str:
        """What the prefixes of one comparison's pushes start with."""
        return self.prefix.removesuffix(f"_{self.criterion}") if self.criterion else self.prefix

    @property
    def experiment_values(self) -> dict[str, float | str]:
        """The figures that exist and the decision, by their full names."""
        values = {**self.figures, "decision": self.decision}
        return {f"{self.prefix}_{name}": value for name, value in values.items() if value is not None}


@dataclass(slots=True, kw_only=True)
class PlannedRow:
    """A row of the candidate before judging. False means that it is certain to get no score of that name."""

    candidate: Any
    win: bool
    flip: bool


@dataclass(slots=True, kw_only=True)
class PlannedPush:
    """What is known of a push before the first judge call. The fields mean what they do in `Push`."""

    candidate: Any
    baseline: Any
    rows: Sequence[PlannedRow]
    baseline_name: str
    base_prefix: str = "bothways"
    criteria: Sequence[str] = ()
    # True if any number of rows may stay unjudged, as after an early stop.
    partial: bool = False


@dataclass(slots=True, kw_only=True)
class Receipt:
    """What a platform confirmed. Anything pending makes the command exit 3."""

    confirmed: int = 0
    pending: int = 0
    # Lines for the user: what was written, or on a dry run what would be.
    lines: list[str] = field(default_factory=list)
    url: str | None = None


@dataclass(slots=True, kw_only=True)
class ReviewItem:
    """A pair for a person to label, blind: only the core knows which variant sits in slot A."""

    # The same for the same texts, in every run and on every machine.
    key: str
    task: str
    reference: str | None
    a: str
    b: str
    # `Output.ref` of the candidate.
    candidate: Any


@dataclass(slots=True, kw_only=True)
class Review:
    # `Variant.ref` of the candidate.
    candidate: Any
    items: Sequence[ReviewItem]
    prefix: str = "bothways"


class Adapter(ABC):
    """Registered in the `bothways.adapters` entry-point group, under its prefix in a SOURCE.

    Methods are synchronous. They raise `InputError` or `ServiceError`, with no key in the message.
    """

    def __init__(self, settings: SourceSettings) -> None:
        self.settings = settings

    @abstractmethod
    def pull(self, locator: str, *, alone: bool) -> Sequence[Variant] | Rows:
        """The variants at `locator`, the part of a SOURCE after its prefix, in the platform's order.

        `alone` is true if this is the only source, so that it must hold the baseline too.
        """

    def every_variant(self, locator: str) -> Sequence[Variant] | Rows:
        """The variants at `locator` that a ranking takes."""
        return self.pull(locator, alone=False)

    def push(self, push: Push) -> Receipt:
        """Make the platform hold exactly these scores, and read them back."""
        raise InputError("This source takes no scores. Leave out --push; the reports hold every figure.")

    def push_all(self, pushes: Sequence[Push]) -> list[Receipt]:
        """All of a command's pushes to this platform. Override it where they must be written together."""
        return [self.push(push) for push in pushes]

    def check_push(self, planned: PlannedPush) -> None:  # noqa: B027
        """Called before judging. Raise `InputError` if the push could not be made, so that no call is paid for."""

    def send_review(self, review: Review) -> Receipt:
        """Put the items before the platform's reviewers, in order. Sending an item twice adds nothing."""
        raise InputError("This source has no review queue. Use `bothways review` with no platform option.")

    def fetch_review(self, review: Review) -> Mapping[str, Votes | Verdict]:
        """The votes on each answered item, by `ReviewItem.key`. A bare A, B or TIE is one unnamed reviewer's."""
        raise InputError("This source has no review queue. Use `bothways review` with no platform option.")
