"""Keeps each text once, however many pairs and runs hold it. Texts are compressed together in blocks."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from hashlib import sha256
from itertools import accumulate, chain, pairwise

import orjson
import zstandard

from bothways.store.transactions import insert_rows
from bothways.tables.chunks import chunks

# A text's id is its block's number times `_BLOCK_TEXTS`, plus its place in the block. No text has the id 0.
NO_TEXT = 0
_BLOCK_TEXTS = 256
# Larger blocks compress a little better, and make it slower to read one text.
_BLOCK_BYTES = 32_000
# Rankings and early stops read pairs in a random order.
_CACHED_BLOCKS = 512
_REMEMBERED_CHARACTERS, _OVERHEAD_CHARACTERS = 25_000_000, 60
_DIGEST_BYTES = 16
_LOOKUPS_PER_QUERY = 900


def encoded(texts: Iterable[str | None]) -> list[bytes | None]:
    return [None if text is None else text.encode() for text in texts]


class Texts:
    """The caller of a method that writes holds a write transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._compressor = zstandard.ZstdCompressor(level=1)
        self._decompressor = zstandard.ZstdDecompressor()
        self._block = lru_cache(_CACHED_BLOCKS)(self._read_block)
        self._remembered: dict[int, str] = {}
        self._room = _REMEMBERED_CHARACTERS

    def add(self, rows: Iterable[Sequence[bytes | None]]) -> Iterator[tuple[int, ...]]:
        """The ids of each row's `encoded` texts. A column shares blocks, since like texts compress well."""
        columns = list(zip(*rows, strict=True))
        digests = [
            [None if text is None else sha256(text).digest()[:_DIGEST_BYTES] for text in column]
            for column in columns
        ]
        texts = {
            digest: text for digest, text in zip(chain(*digests), chain(*columns), strict=True) if digest
        }
        # In the order of the index, lookups and inserts touch each of its pages once.
        in_order = sorted(texts)
        known = self._known(in_order)
        new = [digest for digest in texts if digest not in known]
        ids: dict[bytes | None, int] = dict(zip(new, self._stored(map(texts.__getitem__, new)), strict=True))
        insert_rows(self._db, "texts", [(digest, ids[digest]) for digest in in_order if digest in ids])
        ids.update([(None, NO_TEXT), *known.items()])
        return zip(*(map(ids.__getitem__, column) for column in digests), strict=True)

    def remember(self, ids: Iterable[int], texts: Iterable[bytes | None]) -> None:
        """Texts that are about to be judged and reported. A large run has too many to keep."""
        # An id that is rolled back may go to another text.
        if self._room > 0 and not self._db.in_transaction:
            added = {text_id: text.decode() for text_id, text in zip(ids, texts, strict=True) if text}
            self._room -= sum(map(len, added.values())) + _OVERHEAD_CHARACTERS * len(added)
            self._remembered = self._remembered | added if self._room > 0 else {}

    def get(self, text_id: int) -> str:
        if text := self._remembered.get(text_id):
            return text
        data, bounds = self._block(text_id // _BLOCK_TEXTS)
        place = text_id % _BLOCK_TEXTS
        return data[bounds[place] : bounds[place + 1]].decode()

    def keep_only(self, used: Set[int]) -> None:
        unused = [row for row in self._db.execute("SELECT digest, id FROM texts") if row[1] not in used]
        self._db.executemany("DELETE FROM texts WHERE digest = ?", ((digest,) for digest, _ in unused))
        places = defaultdict(list)
        for _, text_id in unused:
            places[text_id // _BLOCK_TEXTS].append(text_id % _BLOCK_TEXTS)
        used_blocks = {text_id // _BLOCK_TEXTS for text_id in used}
        for number, emptied in places.items():
            if number not in used_blocks:
                self._db.execute("DELETE FROM blocks WHERE number = ?", (number,))
                continue
            # The other texts keep their places, and so their ids.
            data, bounds = self._read_block(number)
            block = [data[start:end] for start, end in pairwise(bounds)]
            for place in emptied:
                block[place] = b""
            self._db.execute(
                "UPDATE blocks SET ends = ?, texts = ? WHERE number = ?", (*self._packed(block), number)
            )

    def compressed(self, text: str) -> str | bytes:
        """For a text that is stored by itself, as a reply is the moment it arrives."""
        packed = self._compressor.compress(text.encode()) if len(text) > 100 else None
        return packed if packed and len(packed) < len(text) else text

    def expanded(self, stored: str | bytes) -> str:
        return stored if isinstance(stored, str) else self._decompressor.decompress(stored).decode()

    def _stored(self, texts: Iterable[bytes]) -> Iterator[int]:
        for block in chunks(texts, most=_BLOCK_TEXTS, size=len, room=_BLOCK_BYTES):
            cursor = self._db.execute("INSERT INTO blocks (ends, texts) VALUES (?, ?)", self._packed(block))
            first = (cursor.lastrowid or 0) * _BLOCK_TEXTS
            yield from range(first, first + len(block))

    def _known(self, digests: list[bytes]) -> dict[bytes, int]:
        known: dict[bytes, int] = {}
        for start in range(0, len(digests), _LOOKUPS_PER_QUERY):
            some = digests[start : start + _LOOKUPS_PER_QUERY]
            marks = ",".join("?" * len(some))
            known.update(self._db.execute(f"SELECT digest, id FROM texts WHERE digest IN ({marks})", some))
        return known

    def _packed(self, block: list[bytes]) -> tuple[bytes, bytes]:
        """Where each text ends, as JSON, and the texts."""
        return orjson.dumps(list(accumulate(map(len, block)))), self._compressor.compress(b"".join(block))

    def _read_block(self, number: int) -> tuple[bytes, list[int]]:
        """The texts joined, and the places between which each lies."""
        ends, packed = self._db.execute(
            "SELECT ends, texts FROM blocks WHERE number = ?", (number,)
        ).fetchone()
        return self._decompressor.decompress(packed), [0, *orjson.loads(ends)]
