"""A digest of all that decides a Python function's verdicts.

Where in doubt it changes, since a miss costs only a call.
"""

import copyreg
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from hashlib import sha256
from io import TextIOWrapper
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from bothways.judges.files import UnknownFileError
from bothways.judges.reach import contents, enclosed, is_library, reached
from bothways.judges.tallies import tallied_attributes, tallies

_MAX_VALUES = 2_000_000
_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes, type(...)})
# Locks, pools, connections and loggers change as calls are made, and decide nothing.
_PLUMBING = frozenset(
    {"_thread", "threading", "asyncio", "_asyncio", "anyio", "concurrent", "_contextvars", "_abc", "logging"}
    | {"ssl", "truststore", "socket", "httpcore", "httpcore2", "urllib3", "opentelemetry"}
)


class _UncapturableError(Exception):
    pass


def digest_of(function: Callable[..., Any], *, just_loaded: bool) -> str | None:
    """None if it depends on a value that cannot be looked into, such as a generator or an unknown file.

    In a file that was `just_loaded`, the source tells how such a value was made, so its type is enough.
    """
    try:
        return _Walk(getattr(function, "__self__", function), just_loaded).digest(function).hex()[:16]
    except (_UncapturableError, UnknownFileError, RuntimeError, ValueError):
        # Too large, nested too deeply, or changed by another thread during the walk.
        return None


class _Walk:
    def __init__(self, judge: object, just_loaded: bool) -> None:
        self._judge = judge
        self._just_loaded = just_loaded
        # Each value is kept with its digest, so that its id is not given to another.
        self._seen: dict[int, tuple[object, bytes]] = {}
        self._depth = self._count = 0

    def digest(self, value: object) -> bytes:
        self._count += 1
        if self._count > _MAX_VALUES:
            raise _UncapturableError
        if type(value) in _SCALARS:
            return sha256(ascii(value).encode()).digest()
        if id(value) not in self._seen:
            self._depth += 1
            self._seen[id(value)] = value, sha256(b"cycle %d" % self._depth).digest()
            parts = b"".join(map(self.digest, self._parts(value)))
            self._seen[id(value)] = value, sha256(type(value).__qualname__.encode() + parts).digest()
            self._depth -= 1
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if kind in (list, tuple):
            return list(value)
        if kind in (dict, MappingProxyType):
            return [part for item in value.items() for part in item]
        if kind in (set, frozenset):
            return sorted(map(self.digest, value))
        for program, parts in _PROGRAM_PARTS:
            if issubclass(kind, program):
                return parts(value)
        return self._object(value)

    def _object(self, value: Any) -> Iterable[object]:
        kind = type(value)
        package = kind.__module__.partition(".")[0]
        if package in _PLUMBING or kind.__name__ == "_Environ" or _is_log(value):
            return []
        if package in ("openai", "anthropic") and hasattr(value, "base_url"):
            return [kind, str(value.base_url), vars(value).get("_custom_headers")]
        if kind.__name__ == "_lru_cache_wrapper":
            return [value.__wrapped__]
        try:
            return [kind, *self._pickled(value)]
        except Exception:
            if not self._just_loaded:
                raise _UncapturableError from None
            return [kind, getattr(value, "__dict__", None)]

    def _pickled(self, value: Any) -> list[object]:
        """What pickle would save of it."""
        reducer = copyreg.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(recipe, str):
            return [recipe]
        parts = [list(part) if isinstance(part, Iterator) else part for part in recipe]
        if value is self._judge and len(parts) > 2 and isinstance(parts[2], dict):
            unread = tallied_attributes(_methods(type(value)))
            parts[2] = {name: each for name, each in parts[2].items() if name not in unread}
        return parts


def _is_log(value: object) -> bool:
    return isinstance(value, TextIOWrapper) and (value.closed or not value.readable())


def _origin(module_name: str) -> list[object]:
    """Not a user's module name, which depends on how its file was started."""
    file = contents(getattr(sys.modules.get(module_name), "__file__", None))
    if not is_library(module_name):
        return [file]
    package = sys.modules.get(module_name.partition(".")[0])
    return [module_name, file, str(getattr(package, "__dict__", {}).get("__version__"))]


def _function(function: FunctionType) -> list[object]:
    # `__module__` is not the code's own where `functools.wraps` has copied it.
    module = function.__globals__.get("__name__", "")
    own = [function.__code__, function.__defaults__, function.__kwdefaults__]
    if is_library(module):
        return [*own, *_origin(module), enclosed(function), vars(function).get("__wrapped__")]
    return [*own, contents(function.__code__.co_filename), *reached(function), _function_attributes(function)]


def _function_attributes(function: FunctionType) -> dict[str, object]:
    """Without a count that it keeps on itself. Any function that reads that count reaches it."""
    counted = function.__code__.co_names if function.__name__ in tallies(function.__code__) else ()
    return {name: value for name, value in vars(function).items() if name not in counted}


def _class(kind: type) -> list[object]:
    if is_library(kind.__module__):
        return [kind.__qualname__, *_origin(kind.__module__)]
    members = {
        name: member
        for name, member in vars(kind).items()
        if not name.startswith("__") or isinstance(member, FunctionType) or name == "__doc__"
    }
    # A pydantic model's field descriptions are often sent as part of a prompt.
    fields = repr(vars(kind).get("__pydantic_fields__"))
    return [kind.__qualname__, *_origin(kind.__module__), kind.__bases__, members, fields]


def _methods(kind: type) -> Iterator[CodeType]:
    """Those that can run during a call, inherited ones included."""
    for base in kind.__mro__:
        for name, member in vars(base).items():
            if name in ("__init__", "__repr__", "__eq__", "__replace__"):
                continue
            for each in (member, *(getattr(member, held, None) for held in ("fget", "func", "__wrapped__"))):
                if isinstance(each, FunctionType):
                    yield each.__code__


_PROGRAM_PARTS: list[tuple[type, Callable[[Any], Iterable[object]]]] = [
    (FunctionType, _function),
    (type, _class),
    (ModuleType, lambda module: [module.__name__, *_origin(module.__name__)]),
    (
        CodeType,
        lambda code: [code.co_code, code.co_consts, code.co_names, code.co_varnames, code.co_exceptiontable],
    ),
    (MethodType, lambda method: [method.__func__, method.__self__]),
    (staticmethod, lambda method: [method.__func__]),
    (classmethod, lambda method: [method.__func__]),
    (property, lambda attribute: [attribute.fget]),
    (cached_property, lambda attribute: [attribute.func]),
    (weakref.ref, lambda reference: [reference()]),
]
