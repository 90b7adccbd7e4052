"""The files of a ranking."""

from collections.abc import Sequence
from pathlib import Path

from bothways.report.files import RANKING, RANKING_HTML, write_json, write_page
from bothways.report.ranking import Ranking
from bothways.report.ranking_page import ranking_page
from bothways.report.view import RunView


def write_ranking(ranking: Ranking, matchups: Sequence[RunView], out: Path) -> None:
    """`ranking.json` comes last: where it exists, the page belongs to it."""
    write_page(out / RANKING_HTML, ranking_page(ranking, matchups))
    write_json(ranking, out / RANKING)
