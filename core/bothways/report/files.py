"""The files of a report."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bothways.errors import InputError, ServiceError, first_problem
from bothways.report.clearest import clearest_losses
from bothways.report.html import report_page
from bothways.report.junit import junit
from bothways.report.markdown import markdown, several_markdown
from bothways.report.model import Report
from bothways.report.rows import write_rows
from bothways.report.settings import ReportSettings
from bothways.report.view import RunView
from bothways.tables.atomic import replacing

REPORT = "bias_report.json"
PAIRS = "pairs.jsonl"
HTML = "report.html"
_MARKDOWN = "report.md"
_JUNIT = "report.junit.xml"
_CSV = "report.csv"
RANKING = "ranking.json"
RANKING_HTML = "ranking.html"
_WITH_DECISION = (REPORT, _JUNIT, _MARKDOWN, HTML, RANKING, RANKING_HTML)
# How the start of each file shows that bothways wrote it.
_SIGNS = {
    REPORT: rb"",
    _JUNIT: rb'name="bothways: ',
    _MARKDOWN: rb"\A## Decision: ",
    HTML: rb'name="generator" content="bothways"',
    RANKING: rb'\A\{\s*"variants": \[\s*\{\s*"name"',
    RANKING_HTML: rb'name="generator" content="bothways"',
    _CSV: rb'"category","outcome","standing"',
    PAIRS: rb'\A\{("outcome":(null|"\w+"),"standing"|"skipped":"\w+","side"):',
}
_SIGN_BYTES = 400
# Reading stops here, so that a large file of another kind is refused quickly.
_MAX_REPORT_BYTES = 256 * 2**20


def candidate_folder(out: Path, number: int) -> Path:
    return out / f"candidate-{number}"


def clear_reports(out: Path, keep: Iterable[Path] = (), *, decisions_only: bool = False) -> None:
    """Removes what earlier runs wrote, and no file of the user's. `keep` are files that are about to be read."""
    kept = {path.resolve() for path in keep}
    try:
        for folder in [out, *out.glob("candidate-[0-9]*/")]:
            for name in _WITH_DECISION if decisions_only else _SIGNS:
                if _is_ours(path := folder / name) and path.resolve() not in kept:
                    path.unlink(missing_ok=True)
    except OSError as error:
        raise ServiceError(
            f"Cannot clear {out}: {error.strerror}. Fix that or choose another --out."
        ) from None


def refuse_to_replace(out: Path, sources: Iterable[Path] = ()) -> None:
    """Pairs are the user's work, and a report has files under the names that they often give them."""
    read = {path.resolve() for path in sources}
    for path in (out / PAIRS, out / _CSV):
        if path.resolve() in read:
            raise InputError(f"{path} is a source, and the report would replace it. Choose another --out.")
    if (path := out / PAIRS).exists() and not _is_ours(path):
        raise InputError(
            f"{path} was not written by bothways, and the report would replace it. Move it, or choose another --out."
        )


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(_SIGNS[path.name], file.read(_SIGN_BYTES)))


def write_reports(view: RunView, out: Path, settings: ReportSettings) -> None:
    """`bias_report.json` comes last: where it exists, the others belong to it."""
    report, formats = view.report, settings.formats
    try:
        # The page chooses its pairs first, so that they are kept when the rows read them.
        page = report_page(view)
        write_rows(view, out / PAIRS, out / _CSV if "csv" in formats else None)
        write_page(out / HTML, page)
        text = cache(lambda: markdown(report, clearest_losses(view) if settings.show_losses else ()))
        if "markdown" in formats:
            write_text(out / _MARKDOWN, text())
        if "junit" in formats:
            write_text(out / _JUNIT, junit(report))
        write_json(report, out / REPORT)
        _add_to_step_summary(text)
    except BaseException:
        # The run is incomplete, so no file may show its decision.
        with suppress(ServiceError):
            clear_reports(out, decisions_only=True)
        raise


def write_several(reports: Sequence[Report], out: Path, settings: ReportSettings) -> None:
    """Beside the candidates' folders, so that CI has one comment to post."""
    if "markdown" in settings.formats:
        write_text(out / _MARKDOWN, several_markdown(reports))
    _add_to_step_summary(lambda: several_markdown(reports))


def folder_of(run: str, out: Path) -> Path:
    """`out`, or the candidate's folder in it that holds this run's report."""
    for path in out.glob(f"candidate-[0-9]*/{REPORT}"):
        with suppress(InputError):
            if _read(path).run == run:
                return path.parent
    return out


def formats_in(out: Path) -> list[str]:
    """The optional formats that an earlier command wrote to this folder."""
    names = {"markdown": _MARKDOWN, "junit": _JUNIT, "csv": _CSV}
    return [name for name, file in names.items() if _is_ours(out / file)]


def read_reports(place: Path) -> list[Report]:
    """A report file, or every `bias_report.json` at or below a folder."""
    paths = sorted(place.rglob(REPORT)) if place.is_dir() else [place]
    if not paths:
        raise InputError(f"{place} holds no {REPORT}. Give the --out folder of a finished run.")
    return [_read(path) for path in paths]


def _read(path: Path) -> Report:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_REPORT_BYTES)
        return Report.model_validate_json(content.removeprefix(BOM_UTF8))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ValidationError as error:
        raise InputError(
            f"{path} cannot be read as a report ({first_problem(error)}). Give a {REPORT} that this version wrote."
        ) from None


def write_page(path: Path, pieces: Iterable[bytes]) -> None:
    with replacing(path) as file:
        file.writelines(pieces)


def write_text(path: Path, text: str) -> None:
    write_page(path, [text.encode()])


def write_json(model: BaseModel, path: Path) -> None:
    write_text(path, model.model_dump_json(indent=2) + "\n")


def _add_to_step_summary(text: Callable[[], str]) -> None:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with Path(path).open("ab") as file:
            file.write(f"\n{text()}".encode())
    except OSError as error:
        raise ServiceError(
            f"Cannot add to {path}: {error.strerror}. Fix that, or unset GITHUB_STEP_SUMMARY."
        ) from None
