"""A run keeps many small objects and makes few cycles, so frequent garbage collections only cost time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """Only the block that raised the threshold puts it back, so blocks may overlap in several threads."""
    before = gc.get_threshold()
    # A threshold of 0 switches collections off.
    if not 0 < before[0] < _OBJECTS_BETWEEN_COLLECTIONS:
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def whole_process() -> Iterator[None]:
    """`rare_collections` for a block after which the process ends."""
    with rare_collections():
        try:
            yield
        finally:
            # Python would search every object for cycles several times as it exits.
            gc.freeze()
