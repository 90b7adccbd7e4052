"""Which of a table's columns holds what."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bothways.errors import InputError, nearest
from bothways.model import ORDERS
from bothways.pairs.fields import ID_NAMES, field_at
from bothways.pairs.settings import SourceSettings
from bothways.tables.records import ColumnsError, Record, column_name, missing_column

VERDICTS = tuple(f"verdict_{order}" for order in ORDERS)
# What a row says of each criterion, in columns named NAME_label and so on.
BY_CRITERION = ("label", *VERDICTS)
_CONTEXTS = ("context", "baseline_context", "candidate_context")
_TEXTS = ("input", "instruction", "history", "reference", "baseline", "candidate", "output", *_CONTEXTS)
_JUDGMENTS = (*BY_CRITERION, "criteria", *(f"raw_{order}" for order in ORDERS))
_KEYS = ("id", "case", "variant", "model", "trial", "category", "cost", "latency")
_REQUIRED = ("input", "baseline", "candidate", "output")

# Other tools' names for our columns. They are used where ours is absent.
_COMMON_NAMES = {
    "input": ("user_input",),
    "output": ("actual_output",),
    "history": ("chat_history", "conversation_history"),
    "reference": (
        *("reference_answer", "reference_output", "reference_response", "references", "ref_answer"),
        *("expected", "expected_output", "expected_answer", "expected_response", "correct_answer"),
        *("ground_truth", "ground_truths", "groundtruth", "ground_truth_answer", "ideal", "ideal_answer"),
        *("gold", "gold_answer", "golden_answer"),
    ),
    "context": ("contexts", "retrieved_context", "retrieved_contexts", "retrieval_context"),
    "baseline_context": ("baseline_contexts",),
    "candidate_context": ("candidate_contexts",),
    "label": ("human_label", "human_preference", "human_choice", "human_winner", "human_verdict"),
    "case": ("case_id",),
    "category": ("category_name", "categories"),
    "variant": ("variant_name",),
    "trial": ("trial_index", "trial_number"),
    "model": ("model_name", "model_id"),
}
# Names that often mean something else too, and so are only suggested.
_LIKELY_NAMES = {
    "input": ("question", "query", "instruction", "prompt", "task", "user_message", "messages"),
    "output": ("response", "answer", "completion", "prediction", "generation"),
    "baseline": ("old", "before", "control", "baseline_output", "baseline_answer", "baseline_response"),
    "candidate": ("new", "after", "treatment", "candidate_output", "candidate_answer", "candidate_response"),
}
# What a run's pairs.jsonl adds to a file of pairs.
_REPORTED = {
    *("outcome", "standing", "identical", "url", "review_label", "review_labels", "repeats"),
    *("skipped", "side", "unanswered"),
    *(f"{kind}_{order}" for kind in ("call", "panel", "members") for order in ORDERS),
}
_MOST_LAYOUTS = 256


@dataclass(frozen=True, slots=True)
class Layout:
    """What the columns of one header mean."""

    # Our name, with the column that holds it and the dotted path inside that column, if any.
    ours: Mapping[str, tuple[str, str]]
    # The columns in which --category-by, --pair-by and --context look.
    metadata: tuple[str, ...]
    # The user's own columns, with their names as the file spells them.
    own: Mapping[str, str]

    def cells(self, record: Record) -> dict[str, Any]:
        """The row by our names."""
        values = record.values
        return {
            ours: field_at(values[name], path) if path else values[name]
            for ours, (name, path) in self.ours.items()
        }


class Columns:
    """Our names for columns, with the `columns` setting applied. `sides` names the two columns of outputs."""

    def __init__(self, settings: SourceSettings, sides: Mapping[str, str] | None = None) -> None:
        self.settings = settings
        judgments = [f"{name}_{column}" for name in settings.criteria for column in BY_CRITERION]
        self._not_metadata = (*_TEXTS, *_JUDGMENTS, *judgments)
        self._names = (*self._not_metadata, *_KEYS)
        self.mapped = _mapping(settings.columns, self._names)
        self._chosen = self.mapped | dict(sides or {})
        self._layouts: dict[tuple[object, ...], Layout] = {}
        # As the file spells them, for all rows read so far.
        self.unseen: dict[str, None] = {}
        named = (*self._chosen.values(), settings.baseline, settings.candidate)
        self.expected = {
            *(set(self._names) - {"cost", "latency", "criteria"}),
            *(name for names in _COMMON_NAMES.values() for name in names),
            *(column_name(part) for name in named if name for part in (name, name.partition(".")[0])),
        }

    def name(self, ours: str) -> str:
        """The column that is looked for first."""
        return column_name(self._chosen.get(ours, ours))

    def layout(self, record: Record) -> Layout:
        """JSON rows may each have their own keys."""
        header = record.header or tuple(record.values)
        if (found := self._layouts.get(header)) is None:
            if len(self._layouts) >= _MOST_LAYOUTS:
                self._layouts.clear()
            found = self._layouts[header] = self._layout(record, header)
        return found

    def checked(self, records: Iterable[Record]) -> Iterator[Record]:
        """The same records. JSON rows may leave a column out, so a mistyped mapping shows only at the end."""
        unmet, record = {theirs for theirs in self.mapped.values() if theirs}, None
        for record in records:
            if unmet:
                unmet = {theirs for theirs in unmet if not located(theirs, record.values)}
            yield record
        if unmet and record:
            name = column_name(min(unmet))
            raise missing_column(name, record, "Correct the name in --column or the columns setting.")

    def absent(self, ours: str, record: Record) -> ColumnsError:
        """The refusal for a column that every row needs."""
        fix = f"If it has another name, add --column {ours}=NAME"
        likely = next((name for name in _LIKELY_NAMES[ours] if name in record.values), None)
        fix += f", such as --column {ours}={likely}." if likely else "."
        if ours == "input" and not likely and ID_NAMES & record.values.keys():
            fix += " An id cannot stand for the task: if the file holds no question, add the questions to it."
        elif ours != "input" and record.typed:
            fix += " Write null where there is no output."
        return missing_column(self.name(ours), record, fix)

    def _layout(self, record: Record, header: tuple[object, ...]) -> Layout:
        ours = self._found(record)
        if ours.get("input", ("",))[0] in ID_NAMES and not self.settings.recorded:
            raise ColumnsError(
                f"{record.place}: the column {ours['input'][0]!r} holds ids, and the judge needs the question "
                "itself. Map the column that holds it, or add the questions to the file."
            )
        texts = {name for key, (name, path) in ours.items() if key in self._not_metadata and not path}
        used = {name for name, _ in ours.values()}
        if record.values.keys() >= {"outcome", "standing"}:
            used |= {name for name in record.values if name in _REPORTED or name.endswith(VERDICTS)}
        used -= {ours[key][0] for key in ("cost", "latency") if key in ours}
        own = {
            name: str(spelt) for name, spelt in zip(record.values, header, strict=True) if name not in used
        }
        keys = (self.settings.category_by, self.settings.pair_by, self.settings.context)
        consulted = {column_name(key.partition(".")[0]) for key in keys if key}
        self.unseen |= dict.fromkeys(spelt for name, spelt in own.items() if name not in consulted)
        return Layout(ours, tuple(name for name in record.values if name not in texts), own)

    def _found(self, record: Record) -> dict[str, tuple[str, str]]:
        names, chosen = record.values.keys(), dict(self._chosen)
        if self.settings.context:
            chosen.setdefault("context", self.settings.context)
        found = {ours: place for ours, theirs in chosen.items() if (place := located(theirs, names))}
        # A column that is mapped to a text or a label no longer stands for its own name.
        taken = {name for ours, (name, path) in found.items() if ours in self._not_metadata and not path}
        for ours in self._names:
            if ours in chosen or (ours == "instruction" and "input" in chosen):
                continue
            fitting = [name for name in _COMMON_NAMES.get(ours, ()) if name in names and name not in taken]
            # In DeepEval, `context` is what should have been retrieved.
            if (
                ours in names
                and ours not in taken
                and not (ours == "context" and "retrieval_context" in fitting)
            ):
                fitting = [ours]
            if len(fitting) > 1 and ours not in _KEYS:
                raise ColumnsError(
                    f"{record.place}: both {fitting[0]!r} and {fitting[1]!r} could be the {ours}. Choose one "
                    f"with --column {ours}=NAME, or neither with --column {ours}=",
                    names,
                )
            if fitting:
                found[ours] = (fitting[0], "")
        return found


def located(theirs: str, names: Collection[str]) -> tuple[str, str] | None:
    """The column that a name such as `chosen.answer` means, and the path inside it."""
    head, _, path = theirs.partition(".")
    if theirs and column_name(theirs) in names:
        return column_name(theirs), ""
    return (column_name(head), path) if path and column_name(head) in names else None


def _mapping(columns: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    mapped = {column_name(ours): theirs.strip() for ours, theirs in columns.items()}
    for ours, theirs in mapped.items():
        if ours not in names:
            raise InputError(
                f"columns: bothways has no column {ours!r}. Write its name first and yours second, as in "
                f"input=question. Nearest: {nearest(ours, names)}."
            )
        if not theirs and ours in _REQUIRED:
            raise InputError(f"columns: the {ours} cannot be ignored. Write {ours}=NAME.")
    return mapped
