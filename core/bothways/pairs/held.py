"""Holds a variant's rendered outputs until they are paired: in memory or, if they are many, in a temporary file."""

import os
import pickle
import weakref
from collections.abc import Callable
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
    # The output, or where it starts in the holder's file.
    _item: Rendered | int
    _holder: "Holder"

    def load(self, side: Side) -> Rendered:
        """In a ranking, one output stands on either side."""
        item = self._item if isinstance(self._item, Rendered) else self._holder.read(self._item)
        return item if item.side == side else structs.replace(item, side=side)

    def move(self, write: Callable[[Rendered], Rendered | int]) -> None:
        assert isinstance(self._item, Rendered)
        self._item = write(self._item)


class Holder:
    def __init__(self, pair_by: str | None = None) -> None:
        self._pair_by = pair_by
        self._characters = 0
        self._in_memory: list[Held] = []

    def hold(self, item: Rendered) -> Held:
        output = item.output
        self._characters += len(item.task) + len(item.text) + len(item.context) + len(item.prompt)
        # These have been rendered.
        item.output = replace(output, value=None, prompt=None, context=None, earlier=None)
        held = Held(
            case=item.case,
            wording=f"{item.case} {case_of(item.task)}" if output.case else item.case,
            task_hash=hash(item.task),
            platform_key=output.key,
            named_key=lookup(output, self._pair_by) if self._pair_by else None,
            superseded=item.problem == "superseded",
            cost=output.cost,
            latency=output.latency,
            _item=item,
            _holder=self,
        )
        self._in_memory.append(held)
        while self._in_memory and self._characters > _CHARACTERS_IN_MEMORY:
            self._in_memory.pop().move(self._written)
        return held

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

    def _written(self, item: Rendered) -> Rendered | int:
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
