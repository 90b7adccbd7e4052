"""Failures that a user can act on. Each message names the place, the cause and the fix."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class BothwaysError(Exception):
    """Shown as its message alone, with no traceback."""

    exit_status: int


class GateError(BothwaysError, AssertionError):
    """The decision was not `pass`."""

    exit_status = 1


class InputError(BothwaysError):
    """Bad usage or input, a refused key and an unknown model included."""

    exit_status = 2


class ServiceError(BothwaysError):
    """A judge, a platform or the disk failed. The work is incomplete and can be continued."""

    exit_status = 3


class TransientError(ServiceError):
    """A failure that another attempt may not meet."""

    def __init__(
        self,
        message: str,
        *,
        retry_after: float | None = None,
        rate_limited: bool = False,
        timed_out: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.rate_limited = rate_limited
        self.timed_out = timed_out


def missing_extra(extra: str, needed_for: str) -> InputError:
    return InputError(
        f"{needed_for} needs the '{extra}' extra. In your checkout of bothways, run: pip install '.[{extra}]'"
    )


def first_problem(error: "ValidationError") -> str:
    """The field and its fault, without the value, which may be a key or a user's text."""
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))


def nearest(name: str, known: Iterable[str]) -> str:
    """The known names most like a mistyped one, for a message."""
    from difflib import get_close_matches

    return ", ".join(map(repr, get_close_matches(name, sorted(set(known)), n=5, cutoff=0))) or "none"
