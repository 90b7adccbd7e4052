"""The files of a report."""

from collections.abc import Collection
from pathlib import Path

import orjson

from bothways.atomic import replacing
from bothways.errors import ServiceError
from bothways.report.view import RunView

REPORT = "bias_report.json"
SHARDS = "shard-*-of-*.db"
_FILES = (REPORT, "pairs.jsonl")


def candidate_folder(out: Path, number: int) -> Path:
    return out / f"candidate-{number}"


def clear_reports(out: Path) -> None:
    """Comes first in a run, so that a failure cannot leave an older passing report in place."""
    try:
        for folder in (out, *out.glob("candidate-*/")):
            for name in _FILES:
                (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise ServiceError(
            f"Cannot clear {out}: {error.strerror}. Fix that or choose another --out."
        ) from None


def write_reports(view: RunView, out: Path, formats: Collection[str]) -> None:
    """`bias_report.json` comes last: where it exists, the others belong to it."""
    with replacing(out / "pairs.jsonl") as file:
        for pair in view.pairs:
            file.write(orjson.dumps({"id": pair.id, "outcome": pair.outcome}) + b"\n")
    with replacing(out / REPORT) as file:
        file.write(view.report.model_dump_json(indent=2).encode() + b"\n")
