"""Tells one judge that is the user's own code from another, as far as that can be known.

Code can depend on anything, so only a declared `judge_version` lets its verdicts outlive the process.
"""

import inspect
import marshal
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

_PROCESS = secrets.token_hex(8)
# For each function that has judged: the objects that it was made of then, and its scope.
_SEEN: dict[tuple[int, int], tuple[list[object], str]] = {}


def new_scope() -> str:
    """For code that is loaded afresh, as it would be by a new process."""
    return f"{secrets.token_hex(8)}:"


def scope_of(function: Callable[..., Any]) -> str:
    """The same token for as long as this function, its helpers and its texts are not redefined."""
    # Python makes a new object each time that a method is named.
    owner = (function.__self__, function.__func__) if inspect.ismethod(function) else (function, None)
    key = id(owner[0]), id(owner[1])
    parts = [*owner, *_named_by(_innermost(function), set())]
    earlier, scope = _SEEN.get(key, ([], ""))
    if len(earlier) != len(parts) or not all(map(_is_same, earlier, parts)):
        scope = f"{_PROCESS}:{secrets.token_hex(8)}"
        _SEEN[key] = parts, scope
    return scope


def is_replaced(earlier: str, scope: str) -> bool:
    """Whether two scopes stand for different functions of one process."""
    return earlier != scope and earlier.partition(":")[0] == scope.partition(":")[0]


def file_digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()[:16]


def source_digest(function: Callable[..., Any]) -> str:
    """A hash of the function's file, or of its code where it has none, as in a notebook."""
    inner = _innermost(function)
    # The lambdas of one file all have the same name, so only their code tells them apart.
    if getattr(inner, "__name__", "") != "<lambda>":
        with suppress(TypeError, OSError):
            return file_digest(Path(inspect.getfile(inner)))
    codes = _codes(inner.__code__) if isinstance(inner, FunctionType) else ()
    compiled = [
        (code.co_code, code.co_names, [each for each in code.co_consts if not isinstance(each, CodeType)])
        for code in codes
    ]
    # Later versions of the format depend on how often each object is referenced.
    return sha256(marshal.dumps(compiled, 2)).hexdigest()[:16]


def _innermost(function: Any) -> Any:
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _innermost(function.func)
    if inspect.ismethod(function):
        return _innermost(function.__func__)
    return function if inspect.isroutine(function) else inspect.unwrap(type(function).__call__)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _named_by(function: object, visited: set[object]) -> Iterator[object]:
    """The function's code, and the texts and functions of its module that it names."""
    if not isinstance(function, FunctionType) or function in visited:
        return
    visited.add(function)
    yield function.__code__
    names = (name for code in _codes(function.__code__) for name in code.co_names)
    values = [function.__globals__.get(name) for name in names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            values.append(cell.cell_contents)
    for value in values:
        if isinstance(value, str) or callable(value):
            yield value
        if getattr(value, "__globals__", None) is function.__globals__:
            yield from _named_by(value, visited)


def _is_same(earlier: object, now: object) -> bool:
    return earlier is now or (isinstance(earlier, str) and isinstance(now, str) and earlier == now)
