"""Holds a variant's rendered outputs until they are paired: in memory or, if they are many, in a temporary file."""

import os
import pickle
import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO

from msgspec import structs

from bothways.errors import ServiceError
from bothways.model import Side
from bothways.pairs.render import case_of
from bothways.pairs.rendered import Rendered, lookup

_CHARACTERS_IN_MEMORY = 8_000_000


@dataclass(slots=True, kw_only=True)
class Held:
    """What matching and a ranking need to know of an output without its texts."""

    case: str
    # Tells apart the tasks of one case.
    wording: str
    # Equal for equal tasks, within this process.
    task_hash: int
    platform_key: str | None
    # The value under the `pair_by` setting's key.
    named_key: str | None
    superseded: bool
    cost: float | None
    latency: float | None
    # The output, or where it starts in `spool`.
    item: Rendered | int
    spool: "_Spool"

    def load(self, side: Side) -> Rendered:
        """In a ranking, one output stands on either side."""
        item = self.item if isinstance(self.item, Rendered) else self.spool.read(self.item)
        return item if item.side == side else structs.replace(item, side=side)


def hold(items: Iterable[Rendered], pair_by: str | None = None) -> list[Held]:
    spool, characters = _Spool(), 0
    held: list[Held] = []
    in_memory: list[tuple[Held, Rendered]] = []
    for item in items:
        held.append(_held(item, pair_by, spool))
        in_memory.append((held[-1], item))
        characters += len(item.task) + len(item.text) + len(item.context) + len(item.prompt)
        while in_memory and characters > _CHARACTERS_IN_MEMORY:
            moved, whole = in_memory.pop()
            moved.item = spool.write(whole)
    return held


def _held(item: Rendered, pair_by: str | None, spool: "_Spool") -> Held:
    output = item.output
    # These have been rendered.
    item.output = replace(output, value=None, prompt=None, context=None, earlier=None)
    return Held(
        case=item.case,
        wording=f"{item.case} {case_of(item.task)}" if output.case else item.case,
        task_hash=hash(item.task),
        platform_key=output.key,
        named_key=lookup(output, pair_by) if pair_by else None,
        superseded=item.problem == "superseded",
        cost=output.cost,
        latency=output.latency,
        item=item,
        spool=spool,
    )


class _Spool:
    def read(self, start: int) -> Rendered:
        self._file.seek(start)
        item: Rendered = pickle.load(self._file)
        return item

    @cached_property
    def _file(self) -> IO[bytes]:
        """It has no name, so only this process reads what is pickled into it."""
        file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def write(self, item: Rendered) -> Rendered | int:
        # Python code may hand over objects that cannot be pickled. Those stay in memory.
        with suppress(pickle.PicklingError, TypeError, AttributeError, RecursionError):
            packed = pickle.dumps(item)
            try:
                start = self._file.seek(0, os.SEEK_END)
                self._file.write(packed)
                self._file.flush()
            except OSError as error:
                raise ServiceError(
                    f"Cannot write a temporary file: {error.strerror}. Free some space, or set TMPDIR."
                ) from None
            return start
        return item
