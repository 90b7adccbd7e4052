"""The pairs that a page embeds: the most telling first, as many as a page can hold."""

from collections import Counter
from collections.abc import Iterator, Sequence

import orjson

from bothways.report import filters
from bothways.report.matchup import Entry, Matchup
from bothways.report.wording import count

MAX_EMBEDDED_PAIRS = 10_000
MAX_EMBEDDED_BYTES = 32 * 10**6


class EmbeddedPairs:
    def __init__(
        self,
        matchups: Sequence[Matchup],
        controls: Sequence[Entry],
        criteria: Sequence[str],
        rest: str = "pairs.jsonl has them all.",
    ) -> None:
        """`rest` says where to find the pairs that do not fit."""
        self.controls, self.criteria, self._rest = controls, criteria, rest
        self._matchups = matchups
        rows = [(number, row) for number, matchup in enumerate(matchups) for row in matchup.rows()]
        rows.sort(key=lambda each: filters.RANKS[each[1].kind])
        self._kinds = [row.kind for _, row in rows]
        self.chosen = rows[:MAX_EMBEDDED_PAIRS]
        self._listed: list[str] = []

    def texts(self) -> Iterator[bytes]:
        """A JSON list, in pieces, of what only an open pair or a search needs. The page parses it no sooner."""
        room, chosen = MAX_EMBEDDED_BYTES, self.chosen
        streams = [
            matchup.entries([row for owner, row in chosen if owner == number])
            for number, matchup in enumerate(self._matchups)
        ]
        yield b"["
        for number, _ in chosen:
            listed, texts = map(_embedded, next(streams[number]))
            room -= len(listed) + len(texts)
            if room < 0:
                break
            yield b"," + texts if self._listed else texts
            # As text, since orjson leaves kilobytes of spare room in the bytes that it returns.
            self._listed.append(listed.decode())
        yield b"]"

    def listed(self) -> str:
        """A JSON list of what the rows and the filters need. Known once `texts` has been read to its end."""
        return f"[{','.join(self._listed)}]"

    def setup(self) -> str:
        """What the page's script needs besides the pairs, as JSON."""
        setup = {
            "filters": self.controls,
            "criteria": self.criteria,
            "matchups": [matchup.words() for matchup in self._matchups],
            "order": list(filters.RANKS),
            "verdicts": filters.VERDICTS,
            "noCategory": filters.NO_CATEGORY,
            "noTheme": filters.NO_THEME,
        }
        return _embedded(setup).decode()

    def left_out(self) -> str | None:
        """Known once `texts` has been read to its end."""
        kinds = Counter(filters.BADGES[kind] for kind in self._kinds[len(self._listed) :])
        if not kinds:
            return None
        listed = ", ".join(f"{kind}: {number:,}" for kind, number in kinds.items())
        return (
            f"A page holds up to {MAX_EMBEDDED_PAIRS:,} pairs and {MAX_EMBEDDED_BYTES // 10**6} MB, inconsistent "
            f"pairs first. This one leaves out {count(kinds.total(), 'pair')} ({listed}). {self._rest}"
        )


def _embedded(value: object) -> bytes:
    """JSON that cannot end the script element around it."""
    return orjson.dumps(value).replace(b"<", rb"\u003c")
