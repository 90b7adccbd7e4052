"""ranking.html. Neither side of a match-up is a candidate there, so the pair list calls both by their names."""

from collections.abc import Iterator, Mapping, Sequence

from bothways.report import filters
from bothways.report.browser import EmbeddedPairs
from bothways.report.document import RESULTS
from bothways.report.html import filled_page
from bothways.report.matchup import Entry, Matchup, Parts, Row
from bothways.report.names import short_names
from bothways.report.ranking import Ranking
from bothways.report.ranking_text import ranking_sections
from bothways.report.view import RunView


def ranking_page(ranking: Ranking, matchups: Sequence[RunView]) -> Iterator[bytes]:
    names = [variant.name for variant in ranking.variants]
    short = dict(zip(names, short_names(names), strict=True))
    judged = [view for view in matchups if view.pairs]
    sides = [(view.report.baseline.name, view.report.candidate.name) for view in judged]
    return filled_page(
        "ranking.html",
        ranking=ranking,
        sections=ranking_sections(ranking),
        short=short,
        marks=RESULTS,
        numbers={each: str(number) for number, both in enumerate(sides) for each in (both, both[::-1])},
        pairs=_pairs(judged, short),
    )


class _RankedMatchup(Matchup):
    def __init__(self, view: RunView, number: int, short: Mapping[str, str]) -> None:
        super().__init__(view)
        self._number = str(number)
        self.names = {
            "baseline": short[view.report.baseline.name],
            "candidate": short[view.report.candidate.name],
        }

    def rows(self) -> Iterator[Row]:
        """Without the pairs that a race never judged."""
        return (row for row in super().rows() if row.kind != "uncounted")

    def entries(self, rows: Sequence[Row]) -> Iterator[Parts]:
        for entry, texts in super().entries(rows):
            for result in entry["results"]:
                if winner := self.names.get(result["outcome"][0]):
                    result |= {"winner": winner, "outcome": [*result["outcome"], "won"]}
            yield Parts(entry | {"key": f"{self._number}-{entry['key']}", "matchup": self._number}, texts)

    def words(self) -> Entry:
        won = {side: f"{name} won" for side, name in self.names.items()}
        meanings = {side: f"{words} in both orders" for side, words in won.items()}
        return super().words() | {
            "title": self.title,
            "headings": self.names,
            "badges": filters.BADGES | won,
            "meanings": filters.MEANINGS | meanings,
            "standings": {},
            "tones": filters.TONES | dict.fromkeys(won, "plain"),
        }

    @property
    def title(self) -> str:
        return " and ".join(self.names.values())


def _pairs(views: Sequence[RunView], short: Mapping[str, str]) -> EmbeddedPairs:
    """`short` has the name to show for each variant."""
    matchups = [_RankedMatchup(view, number, short) for number, view in enumerate(views)]
    outcomes = {"won": "One variant won in both orders"} | {
        kind: words
        for kind, words in filters.MEANINGS.items()
        if kind not in ("baseline", "candidate", "unanswered")
    }
    controls = [
        filters.control(
            "matchup", "Match-up", {str(number): each.title for number, each in enumerate(matchups)}
        ),
        filters.control("winner", "Winner"),
        filters.control("outcome", "Outcome", outcomes),
        filters.control("category", "Category", shown=any(view.report.categories for view in views)),
    ]
    rest = "`bothways report RUN` writes a match-up's own page; ranking.json names its run."
    return EmbeddedPairs(matchups, controls, list(views[0].criteria) if views else [], rest)
