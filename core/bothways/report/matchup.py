"""One run's pairs, and its outputs that made no pair, as the entries of a page's list."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct

from bothways.judges.base import Reply
from bothways.judges.parse import reasons
from bothways.measure.agreement import resolved
from bothways.measure.labelling import labelling_of
from bothways.measure.verbosity import length_bucket
from bothways.model import ORDERS, SIDES, Order
from bothways.pairs.pair import Skipped
from bothways.report import filters
from bothways.report.names import short_names
from bothways.report.printable import printable
from bothways.report.view import PairEntry, RunView
from bothways.report.wording import skip_reason
from bothways.resolve.outcomes import JudgedPair
from bothways.store.records import finished

Entry: TypeAlias = dict[str, Any]

_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_TEXTS = ("reference", "context", "baseline", "candidate", "baseline_context", "candidate_context")
_A_SIDE = re.compile(r"the (baseline|candidate)")


class Row(Struct):
    """An entry before its texts are read."""

    # One of `filters.BADGES`. With criteria, the most telling of the pair's kinds.
    kind: str
    # Its place among the run's pairs, or among its skipped outputs.
    place: int
    skipped: Skipped | None = None


class Parts(NamedTuple):
    """An entry as the page holds it."""

    # What its row and the filters need.
    listed: Entry
    # The rest, with the judge's replies by criterion and order.
    texts: Entry


class Matchup:
    def __init__(self, view: RunView) -> None:
        self._view = view
        self._criteria = list(view.criteria.values()) or [view]
        self._members = [member.name for member in view.report.judge.members]
        themes = view.report.themes
        self._themes = themes.by_pair() if themes else {}
        self._themed = {(themes.criterion, group.standing) for group in themes.groups} if themes else set()
        self._in_agreement = {own.criterion: _in_agreement(own) for own in self._criteria}
        # What sentences call the two sides.
        self.names: dict[str, str] = {side: f"the {side}" for side in SIDES}

    def rows(self) -> Iterator[Row]:
        for place, kinds in enumerate(zip(*map(_kinds, self._criteria), strict=True)):
            yield Row(_most_telling(kinds), place)
        for place, output in enumerate(self._view.skipped()):
            yield Row("unanswered" if self._view.is_loss(output) else "skipped", place, output)

    def entries(self, rows: Sequence[Row]) -> Iterator[Parts]:
        """Texts are read as the iterator advances."""
        places = [row.place for row in rows if not row.skipped]
        streams = (view.entries([view.every_pair[place] for place in places]) for view in self._criteria)
        pairs = zip(*streams, strict=True)
        for row in rows:
            yield (
                _skipped_entry(row, row.skipped, self.names) if row.skipped else self._pair_entry(next(pairs))
            )

    def words(self) -> Entry:
        """What the page's script calls this match-up's variants and outcomes."""
        report = self._view.report
        own = short_names([report.baseline.name, report.candidate.name])
        headings = {
            side: side.title() + (f": {name}" if name != side else "")
            for side, name in zip(SIDES, own, strict=True)
        }
        standings = {name: f"Counts as: {words.lower()}" for name, words in filters.STANDINGS.items()}
        return {
            "names": self.names,
            "headings": headings,
            "badges": filters.BADGES,
            "meanings": filters.MEANINGS,
            "standings": standings,
            "tones": filters.TONES,
        }

    def _pair_entry(self, by_criterion: Sequence[PairEntry]) -> Parts:
        pair, stored = by_criterion[0].judged, by_criterion[0].texts
        category = pair.category or filters.NO_CATEGORY
        listed = _printable(key=str(pair.position + 1), id=pair.id, category=category, task=stored.task)
        listed["results"] = list(map(self._result, by_criterion, self._criteria))
        texts = _printable(url=_web_address(stored.url), **{name: getattr(stored, name) for name in _TEXTS})
        texts["presentations"] = [
            [self._presentation(entry, order, view) for order in ORDERS]
            for entry, view in zip(by_criterion, self._criteria, strict=True)
        ]
        return Parts(listed, texts)

    def _result(self, entry: PairEntry, view: RunView) -> Entry:
        pair = entry.judged
        result: Entry = {"outcome": filters.outcome_values(_kind(pair) if entry.standing else "uncounted")}
        if entry.standing:
            result["standing"] = entry.standing
        if entry.standing and pair.outcome:
            result["verdicts"] = f"{pair.baseline_first},{pair.candidate_first}"
            result["length"] = length_bucket(pair)
        if labels := filters.label_values(pair):
            result |= {"label": labels, "people": printable(self._people(pair))}
            result["reviewer"] = [printable(reviewer or "unnamed") for reviewer, _ in pair.votes]
        if pair.position in self._in_agreement[view.criterion]:
            result["agreement"] = ["all", f"{pair.best_label},{resolved(pair)}"]
        if (view.criterion, entry.standing) in self._themed:
            result["theme"] = printable(self._themes.get(pair.position, filters.NO_THEME))
        return result

    def _presentation(self, entry: PairEntry, order: Order, view: RunView) -> Entry | None:
        if order not in entry.replies:
            return None
        whole = view is self._criteria[0]
        if not (members := entry.member_replies.get(order)):
            return _said(entry.replies[order], view.criterion, whole=whole)
        votes = [
            {"name": printable(name)}
            | (_said(members[place], view.criterion, whole=whole) if place in members else {})
            for place, name in enumerate(self._members)
        ]
        return {"verdict": entry.replies[order].verdict, "members": votes}

    def _people(self, pair: JudgedPair) -> str:
        choices = self.names | {"tie": "a tie"}
        votes = [f"{reviewer or 'a reviewer'} chose {choices[choice]}" for reviewer, choice in pair.votes]
        given = [f"the source's label is {choices[pair.label]}"] if pair.label else []
        return f"People: {'; '.join(votes + given)}"


def _kind(pair: JudgedPair) -> str:
    return pair.outcome or "identical"


@lru_cache(maxsize=1024)
def _most_telling(kinds: tuple[str, ...]) -> str:
    return min(kinds, key=filters.RANKS.__getitem__)


def _kinds(view: RunView) -> list[str]:
    counted = {pair.position for pair in view.pairs}
    return [_kind(pair) if pair.position in counted else "uncounted" for pair in view.every_pair]


def _in_agreement(view: RunView) -> set[int]:
    """The positions of the pairs on which the judge's agreement with labels was measured."""
    labelling = labelling_of(view.pairs, finished(view.run)[0].seed)
    return {pair.position for pair in labelling.fair or labelling.every}


def _skipped_entry(row: Row, output: Skipped, names: Mapping[str, str]) -> Parts:
    why = _A_SIDE.sub(lambda side: names[side[1]], skip_reason(output.reason))
    entry = _printable(
        key=f"skipped{row.place + 1}",
        id=output.id,
        category=output.category or filters.NO_CATEGORY,
        task=output.task,
        url=_web_address(output.url),
        skipped=f"An output {why}",
    )
    standing = "loss" if row.kind == "unanswered" else None
    results = [{"outcome": filters.outcome_values(row.kind), "standing": standing}]
    return Parts(entry | {"results": results}, {"presentations": []})


def _said(reply: Reply, criterion: str, *, whole: bool) -> Entry:
    """One reply answers every criterion, so only the first holds the `whole` of it.

    The reasons are nearly always a part of the reply. The page then holds only what stands around them.
    """
    why = reasons(reply.text, criterion) if reply.verdict in ("A", "B", "TIE") else reply.text
    why = "" if why == reply.verdict else why
    if not whole:
        return _printable(verdict=reply.verdict, reasons=why)
    before, found, after = reply.text.partition(why) if why else ("", "", "")
    if found:
        return _printable(verdict=reply.verdict, reasons=why, before=before, after=after)
    return _printable(verdict=reply.verdict, reasons=why, reply=reply.text)


def _web_address(url: str | None) -> str | None:
    """Any other scheme could run code in the page."""
    return url if url and _WEB_ADDRESS.fullmatch(url) else None


def _printable(**texts: str | None) -> Entry:
    return {name: printable(text) for name, text in texts.items() if text}
