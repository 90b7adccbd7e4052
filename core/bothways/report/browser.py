"""The pairs that a page embeds: the most telling first, as many as a page can hold."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import orjson

from bothways.judges.base import Reply
from bothways.judges.parse import reasons
from bothways.model import ORDERS
from bothways.pairs.pair import Skipped
from bothways.report import filters
from bothways.report.names import short_names
from bothways.report.printable import printable
from bothways.report.view import RunView
from bothways.report.wording import count
from bothways.resolve.outcomes import JudgedPair

Entry: TypeAlias = dict[str, Any]

MAX_EMBEDDED_PAIRS = 10_000
MAX_EMBEDDED_BYTES = 32 * 10**6

_RANKS = {kind: rank for rank, kind in enumerate(filters.BADGES)}
_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_TEXTS = ("task", "reference", "context", "baseline", "candidate", "baseline_context", "candidate_context")
_CHOICES = {"baseline": "the baseline is better", "candidate": "the candidate is better", "tie": "a tie"}


def link(url: str | None) -> str | None:
    """Any other scheme could run code in the page."""
    return url if url and _WEB_ADDRESS.fullmatch(url) else None


def embedded(value: object) -> bytes:
    """JSON that cannot end the script element around it."""
    return orjson.dumps(value).replace(b"<", rb"\u003c")


class Matchup:
    """One run's pairs, and its outputs that made no pair, as entries of the list."""

    def __init__(self, view: RunView) -> None:
        self.view = view
        self._counted = {pair.position for pair in view.pairs}

    def rows(self) -> Iterator[tuple[str, str, JudgedPair | Skipped]]:
        """Each with its kind, and its key in the page's address."""
        for pair in self.view.every_pair:
            yield self._kind(pair), str(pair.position + 1), pair
        for number, output in enumerate(self.view.skipped(), 1):
            yield "unanswered" if output.unanswered else "skipped", f"skipped{number}", output

    def entry(self, kind: str, row: JudgedPair | Skipped) -> Entry:
        about = {"id": row.id, "category": row.category or filters.NO_CATEGORY}
        if isinstance(row, Skipped):
            result = {"outcome": filters.outcome_values(kind), "standing": "loss" if row.unanswered else None}
            why = f"Skipped: {row.reason.replace('_', ' ')}"
            return _texts(about | {"task": row.task, "url": link(row.url), "skipped": why}) | {
                "results": [result]
            }
        pair = self.view.texts(row)
        texts = {name: getattr(pair, name) for name in _TEXTS} | {"url": link(pair.url)}
        return _texts(about | texts) | {"results": [self._result(row)]}

    def words(self) -> Entry:
        report = self.view.report
        names = dict(
            zip(
                ("baseline", "candidate"),
                short_names([report.baseline.name, report.candidate.name]),
                strict=True,
            )
        )
        return {
            "names": {side: f"the {side}" for side in names},
            "headings": {
                side: side.title() + (f": {name}" if name != side else "") for side, name in names.items()
            },
            "badges": filters.BADGES,
            "meanings": filters.MEANINGS,
            "standings": {name: f"Counts as: {words.lower()}" for name, words in filters.STANDINGS.items()},
        }

    def _kind(self, pair: JudgedPair) -> str:
        return (pair.outcome or "identical") if pair.position in self._counted else "uncounted"

    def _result(self, pair: JudgedPair) -> Entry:
        replies = self.view.replies(pair)
        result: Entry = {
            "outcome": filters.outcome_values(self._kind(pair)),
            "presentations": [_said(replies[order]) if order in replies else None for order in ORDERS],
        }
        if pair.position in self._counted:
            result["standing"] = pair.standing(self.view.report.rules.policy)
            result["verdicts"] = f"{pair.baseline_first},{pair.candidate_first}" if pair.outcome else None
        if pair.best_label:
            result |= {"label": filters.label_values(pair), "people": f"Label: {_CHOICES[pair.best_label]}"}
        return result


class EmbeddedPairs:
    def __init__(self, matchups: Sequence[Matchup]) -> None:
        self._matchups = matchups
        rows = [(place, *row) for place, matchup in enumerate(matchups) for row in matchup.rows()]
        self._rows = sorted(rows, key=lambda row: _RANKS[row[1]])
        self._held = 0

    def json(self) -> Iterator[str]:
        """A JSON list, in pieces."""
        room = MAX_EMBEDDED_BYTES
        yield "["
        for place, kind, key, row in self._rows[:MAX_EMBEDDED_PAIRS]:
            entry = embedded({"key": key, **self._matchups[place].entry(kind, row)})
            room -= len(entry)
            if room < 0:
                break
            yield ("," if self._held else "") + entry.decode()
            self._held += 1
        yield "]"

    def setup(self, controls: Sequence[Entry]) -> Entry:
        """What the page's script needs besides the pairs."""
        return {
            "filters": controls,
            "criteria": [],
            "matchups": [matchup.words() for matchup in self._matchups],
            "order": list(_RANKS),
            "tones": filters.TONES,
            "verdicts": filters.VERDICTS,
            "noCategory": filters.NO_CATEGORY,
        }

    def left_out(self) -> str | None:
        """Known once `json` has been read to its end."""
        kinds = Counter(filters.BADGES[row[1]].lower() for row in self._rows[self._held :])
        if not kinds:
            return None
        return (
            f"A page holds up to {MAX_EMBEDDED_PAIRS:,} pairs and {MAX_EMBEDDED_BYTES // 10**6} MB, inconsistent "
            f"pairs first. This one leaves out {count(kinds.total(), 'pair')}: "
            f"{', '.join(f'{number:,} {kind}' for kind, number in kinds.items())}. pairs.jsonl has them all."
        )


def _said(reply: Reply) -> Entry:
    """The reasons are nearly always a part of the reply, so the page holds only what stands around them."""
    why = reasons(reply.text) if reply.verdict in ("A", "B", "TIE") else reply.text
    before, found, after = reply.text.partition(why) if why else ("", "", "")
    rest = {"before": before, "after": after} if found else {"reply": reply.text}
    return _texts({"verdict": reply.verdict, "reasons": why, **rest})


def _texts(given: dict[str, Any]) -> Entry:
    return {name: printable(text) for name, text in given.items() if text}
