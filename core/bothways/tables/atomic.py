"""Writes a file whole or not at all."""

import glob
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from bothways.errors import ServiceError

_ABANDONED_SECONDS = 600
BUFFER_BYTES = 2**18


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` once the block ends without an error."""
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path)
        try:
            with draft.open("wb", buffering=BUFFER_BYTES) as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ServiceError(
            f"Cannot write {path}: {error.strerror}. Fix that and run the command again."
        ) from None


def _remove_abandoned(path: Path) -> None:
    """Drafts that killed processes left behind."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()
