"""The files of a report."""

from collections.abc import Collection, Iterable
from pathlib import Path

from bothways.atomic import replacing
from bothways.errors import InputError, ServiceError
from bothways.report.rows import write_rows, written_by_a_run
from bothways.report.view import RunView

REPORT = "bias_report.json"
SHARDS = "shard-*-of-*.db"
_PAIRS = "pairs.jsonl"
_HTML = "report.html"
_MARKDOWN = "report.md"
_JUNIT = "report.junit.xml"
_CSV = "report.csv"
_FILES = (REPORT, _JUNIT, _MARKDOWN, _HTML, _CSV, _PAIRS, SHARDS)


def candidate_folder(out: Path, number: int) -> Path:
    return out / f"candidate-{number}"


def clear_reports(out: Path, keep: Iterable[str | Path] = ()) -> None:
    """Comes first in a run, so that a failure cannot leave an older passing report in place.

    `keep` are the files that the command is about to read.
    """
    kept = {Path(path).resolve() for path in keep}
    try:
        folders = [out, *out.glob("candidate-[0-9]*/")]
        found = [path for folder in folders for name in _FILES for path in folder.glob(name)]
        foreign = [path for path in found if path.name == _PAIRS and not written_by_a_run(path)]
        for path in found:
            if path not in foreign and path.resolve() not in kept:
                path.unlink(missing_ok=True)
    except OSError as error:
        raise ServiceError(
            f"Cannot clear {out}: {error.strerror}. Fix that or choose another --out."
        ) from None
    if foreign:
        raise InputError(
            f"{foreign[0]} was not written by bothways, and the report would replace it. "
            "Move it, or choose another --out."
        )


def write_reports(view: RunView, out: Path, formats: Collection[str]) -> None:
    """`bias_report.json` comes last: where it exists, the others belong to it."""
    write_rows(view, out / _PAIRS, out / _CSV if "csv" in formats else None)
    with replacing(out / REPORT) as file:
        file.write(view.report.model_dump_json(indent=2).encode() + b"\n")
