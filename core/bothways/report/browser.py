"""The pairs that the HTML report embeds: the most telling first, as many as a page can hold."""

import re
from collections import Counter
from collections.abc import Iterator

import orjson

from bothways.judges.parse import reasons
from bothways.printable import printable
from bothways.report.view import RunView
from bothways.report.wording import count
from bothways.resolve.outcomes import JudgedPair, winner
from bothways.terms import ORDERS

MAX_EMBEDDED_PAIRS = 10_000
MAX_EMBEDDED_BYTES = 32 * 10**6

_PRIORITY = (
    *("flip_first", "flip_second", "unstable", "invalid"),
    *("baseline", "candidate", "tie", "identical", "uncounted"),
)
_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)


def link(url: str | None) -> str | None:
    """Any other scheme could run code in the page."""
    return url if url and _WEB_ADDRESS.fullmatch(url) else None


class EmbeddedPairs:
    def __init__(self, view: RunView) -> None:
        self._view = view
        self._counted = {pair.position for pair in view.pairs}
        self._left_out = Counter(map(self._kind, view.every_pair))

    def json(self) -> Iterator[str]:
        """A JSON list, in pieces, that cannot end the script element around it."""
        room = MAX_EMBEDDED_BYTES
        ranked = sorted(self._view.every_pair, key=lambda pair: _PRIORITY.index(self._kind(pair)))
        yield "["
        for number, pair in enumerate(ranked[:MAX_EMBEDDED_PAIRS]):
            entry = orjson.dumps(self._entry(pair)).replace(b"<", rb"\u003c")
            room -= len(entry)
            if room < 0:
                break
            yield ("," if number else "") + entry.decode()
            self._left_out[self._kind(pair)] -= 1
        yield "]"

    def left_out(self) -> str | None:
        """Known once `json` has been read to its end."""
        if not (total := self._left_out.total()):
            return None
        kinds = ", ".join(f"{self._left_out[kind]:,} {kind}" for kind in _PRIORITY if self._left_out[kind])
        return (
            f"A page holds up to {MAX_EMBEDDED_PAIRS:,} pairs and {MAX_EMBEDDED_BYTES // 10**6} MB, inconsistent "
            f"pairs first. This one leaves out {count(total, 'pair')}: {kinds}. pairs.jsonl has them all."
        )

    def _kind(self, pair: JudgedPair) -> str:
        return (pair.outcome or "identical") if pair.position in self._counted else "uncounted"

    def _entry(self, pair: JudgedPair) -> dict[str, object]:
        texts, replies = self._view.texts(pair), self._view.replies(pair)
        words = {
            "id": pair.id or f"Pair {pair.position + 1}",
            "category": pair.category,
            "task": texts.task,
            "reference": texts.reference,
            "baseline": texts.baseline,
            "candidate": texts.candidate,
            "label": pair.best_label,
            "url": link(texts.url),
        }
        for order in ORDERS:
            if reply := replies.get(order):
                favoured = winner(reply.verdict, order)
                words[f"verdict_{order}"] = reply.verdict + (
                    f", the {favoured}" if reply.verdict in ("A", "B") else ""
                )
                words[f"reasons_{order}"] = reasons(reply.text) if favoured else reply.text
        return {"kind": self._kind(pair)} | {name: printable(text) for name, text in words.items() if text}
