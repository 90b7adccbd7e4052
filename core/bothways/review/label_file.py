"""Labels without their texts, in a small file that a team commits and CI reads."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

import orjson
from pydantic import AwareDatetime, BaseModel, ValidationError

from bothways.errors import InputError, first_problem
from bothways.model import OVERALL, Label, LabelOrigin, ReviewLabel
from bothways.report.wording import count
from bothways.review.settings import ReviewSettings
from bothways.store.database import Store
from bothways.store.labels import label_criterion
from bothways.store.records import Run
from bothways.tables.atomic import replacing

_SUFFIX = ".jsonl"


class _Line(BaseModel, defer_build=True):
    pair: str
    criterion: str = OVERALL
    reviewer: str
    choice: Label | None
    origin: LabelOrigin
    created: AwareDatetime


class Imported(NamedTuple):
    used: int
    # Labels of pairs that the run does not have, most often because an output has changed.
    passed_over: int


def is_label_file(path: Path) -> bool:
    return path.suffix.lower() == _SUFFIX


def load_label_file(store: Store, settings: ReviewSettings, run: Run) -> list[str]:
    """Import the team's label file, if there is one. Returns notes for the report."""
    path = settings.labels
    notes = []
    if path.exists() or path.name != ReviewSettings().labels.name:
        used, passed_over = import_labels(store, run, path)
        if passed_over:
            notes.append(f"Read {count(used, 'label')} of {path.name}. {passed_over_note(passed_over)}")
    return [*notes, *_on_reworded_criteria(store, run)]


def _on_reworded_criteria(store: Store, run: Run) -> Iterator[str]:
    """Notes on the labels that were given when a criterion had another text."""
    current = {name: label_criterion(run, name) for name in run.criteria if name != OVERALL}
    if not current:
        return
    earlier = []
    for label in store.labels.every():
        name = label.criterion.rpartition("_")[0]
        if label.choice and name in current and label.criterion != current[name]:
            earlier.append((name, label.key))
    keys = _keys(store, run) if earlier else set()
    for name, number in Counter(name for name, key in earlier if key in keys).items():
        yield f"Passed over {count(number, 'label')} on {name}, since that criterion had another text then."


def passed_over_note(number: int) -> str:
    return f"Passed over {count(number, 'label')} of pairs that have changed, or that this run does not have."


def import_labels(store: Store, run: Run, path: Path) -> Imported:
    labels, keys = list(_read(path)), _keys(store, run)
    store.labels.merge(label for label in labels if label.key in keys)
    fits = [label.key in keys for label in labels if label.choice]
    return Imported(sum(fits), len(fits) - sum(fits))


def export_labels(store: Store, run: Run, path: Path) -> int:
    """Add the run's labels to the file, which keeps its other lines. Returns how many labels it then holds."""
    earlier, keys = list(_read(path)) if path.exists() else [], _keys(store, run)
    store.labels.merge(label for label in earlier if label.key in keys)
    labels = [label for label in earlier if label.key not in keys]
    labels += [label for label in store.labels.every() if label.key in keys]
    with replacing(path) as file:
        # Sorted by pair, so that two people's additions seldom touch the same lines in git.
        for label in sorted(labels, key=lambda label: (*label[:3], label.created)):
            line = dict(zip(_Line.model_fields, label, strict=True))
            if not label.criterion:
                del line["criterion"]
            file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
    return sum(label.choice is not None for label in labels)


def _keys(store: Store, run: Run) -> set[str]:
    return {pair.key for pair in store.pairs.judged(run)}


def _read(path: Path) -> Iterator[ReviewLabel]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    for number, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            line = _Line.model_validate_json(text)
        except ValidationError as error:
            raise InputError(
                f"{path}, line {number}: this is not a label as `bothways review --export` writes them "
                f"({first_problem(error)}). Restore the line. After a merge conflict, keep both sides' labels "
                "and delete git's marks."
            ) from None
        created = line.created.astimezone(UTC).isoformat()
        yield ReviewLabel(line.pair, line.criterion, line.reviewer, line.choice, line.origin, created)
