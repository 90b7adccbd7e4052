"""What an adapter hands to the core."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bothways.model import Label, Verdict
from bothways.pairs.pair import Skipped


@dataclass(slots=True, kw_only=True)
class Output:
    """One variant's answer to a case.

    `input`, `value`, `prompt` and `reference` are JSON values: text, data, or chat messages with tool calls
    in OpenAI's or Anthropic's shape. The core renders them.
    """

    input: Any
    value: Any = None
    # Why there is nothing to judge, as a reason in `skipped`: "error", "attachment". A null value needs none.
    # "superseded" marks a row that a rerun has replaced: it is counted, and takes no part in the pairing.
    problem: str | None = None
    # What the platform calls this row, for people.
    id: str = ""
    # The platform's own pairing key, such as a dataset item id. See `Variant.key_space`.
    key: str | None = None
    # Set only where equal inputs are not one case, or unequal ones are.
    case: str | None = None
    # Orders the trials of a case: the nth baseline trial meets the nth candidate trial.
    trial: float = 0
    # The rendered prompt. The judge sees it in place of `input` only if both outputs have the same.
    prompt: Any = None
    reference: Any = None
    # What was retrieved for this output: text, or a list of passages. If it is None, the core looks for the
    # `context` setting's key in the metadata and the input.
    context: Any = None
    # In a conversation, this variant's own earlier turns as chat messages, up to the last one of the user.
    earlier: Any = None
    # What making this output cost the variant, in US dollars and in seconds.
    cost: float | None = None
    latency: float | None = None
    # Where the core looks up the `pair_by` and `category_by` settings, by plain or dotted key.
    metadata: Mapping[str, Any] = field(default_factory=dict)
    # The user's own columns, which the reports hand back.
    extra: Mapping[str, Any] | None = None
    # People's score of this output alone, named by the `label_score` setting. The higher one wins the label.
    human_score: float | None = None
    # Opaque JSON, stored with the run and handed back on a push. No secret belongs here.
    ref: Any = None
    url: str | None = None


@dataclass(slots=True, kw_only=True)
class Variant:
    """One version under test, as a source offers it."""

    name: str
    # Called once, and only if this variant is chosen. The fields below but `identity` and `aliases` are read after it.
    outputs: Callable[[], Iterable[Output]]
    # Equal for two variants only if they are the very same rows. Defaults to the source and the name.
    identity: str | None = None
    # Other spellings by which --baseline and --candidate may choose it.
    aliases: tuple[str, ...] = ()
    # Outputs pair on `Output.key` if both variants name the same space, and otherwise on their case.
    key_space: str | None = None
    # Model and provider names that would unblind the judge if an output mentioned them.
    model_names: tuple[str, ...] = ()
    # Opaque JSON for the experiment as a whole, handed back on a push.
    ref: Any = None
    # Its outputs are the cases' expected values, so the judge must not be shown those as the reference.
    is_reference: bool = False
    # Its outputs were chosen by the `since` and `until` settings.
    windowed: bool = False
    # Why scores cannot be pushed to it; `--push` then stops before any call.
    unpushable: str | None = None
    # Gets a baseline output for which this variant has no row, and returns False if the platform says that
    # it was never put to this variant: an archived item, a removed test. Otherwise it counts as unanswered.
    was_asked: Callable[[Output], bool] | None = None
    # How many rows of its suite it has not delivered yet. A run with any cannot pass.
    pending: int = 0
    # The platform's own layout makes it the baseline of two, as Promptfoo's first column. The order in which
    # rows were stored does not count.
    default_baseline: bool = False
    # A file's columns that the judge does not see.
    unseen_columns: Collection[str] = ()
    # For a variant that Python code hands to `compare` directly: the adapter that pushes to its rows.
    platform: str | None = None
    # A trial that failed leaves no row, so each trial of the baseline that it lacks is unanswered.
    omits_failures: bool = False


@dataclass(slots=True, frozen=True)
class Recorded:
    """A verdict that came with the source."""

    verdict: Verdict
    reply: str = ""
    # By criterion, in a run that has criteria. `verdict` is then the first one's.
    verdicts: Mapping[str, Verdict] | None = None


@dataclass(slots=True, kw_only=True)
class Row:
    """Two outputs that the source has already paired. The task and its case are the candidate's."""

    baseline: Output
    candidate: Output
    # Where it stands, for messages: "pairs.csv, row 7".
    place: str = ""
    label: Label | None = None
    # By criterion.
    labels: Mapping[str, Label] | None = None
    baseline_first: Recorded | None = None
    candidate_first: Recorded | None = None


@dataclass(slots=True, kw_only=True)
class Rows:
    """A source of ready pairs, read as a stream."""

    # A `Skipped` is an output that an earlier run listed as making no pair.
    rows: Iterable[Row | Skipped]
    baseline_name: str = "baseline"
    candidate_name: str = "candidate"
    model_names: tuple[str, ...] = ()
    # Who gave the recorded verdicts, if the source says.
    recorded_by: str | None = None
    # The columns that the judge does not see. Read after the rows.
    unseen_columns: Collection[str] = ()
