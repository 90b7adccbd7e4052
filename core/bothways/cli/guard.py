"""Turns a failure into one message and its exit status."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import typer

from bothways.errors import BothwaysError, ServiceError
from bothways.redact import redact
from bothways.report.printable import printable

P = ParamSpec("P")

_INTERRUPTED = 130


def say(text: str, *, err: bool = False) -> None:
    typer.echo(printable(text), err=err)


def guarded(command: Callable[P, None]) -> Callable[P, None]:
    @wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except BothwaysError as error:
            say(redact(str(error)), err=True)
            raise typer.Exit(error.exit_status) from None
        except KeyboardInterrupt:
            say(
                "Interrupted. Every verdict so far is stored: run the same command again to continue.",
                err=True,
            )
            raise typer.Exit(_INTERRUPTED) from None
        except (typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except OSError as error:
            say(redact(f"{error}. Fix that and run the command again."), err=True)
            raise typer.Exit(ServiceError.exit_status) from None
        except Exception:
            import traceback

            # Python's own status for a crash is 1, which here means a decision.
            say(redact(f"{traceback.format_exc()}This is a fault in bothways. Please report it."), err=True)
            raise typer.Exit(ServiceError.exit_status) from None

    return run
