"""For the commands that start a run."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from typer import Exit
from typer.core import TyperCommand

from bothways.errors import BothwaysError

if TYPE_CHECKING:
    from bothways.store.database import Store
    from bothways.store.records import Run


def new_run(
    given: Mapping[str, Any], sources: Iterable[str] = ()
) -> AbstractContextManager[tuple["Store", "Run"]]:
    from bothways.runs.start import started
    from bothways.settings import Settings, folder_setting

    return started(given, folder_setting("out", given) or Settings().out, sources)


class StartsRun(TyperCommand):
    """A mistyped flag is a failed run too."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [
            word
            for argument in args
            for word in (argument.split("=", 1) if argument[:2] == "--" else [argument])
        ]
        try:
            return super().parse_args(ctx, args)
        except Exit:
            raise
        except Exception:
            if words and "--dry-run" not in words:
                with suppress(BothwaysError), new_run({"out": dict(pairwise(words)).get("--out")}, words):
                    pass
            raise
