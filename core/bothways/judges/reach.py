"""What a function reaches outside its own code: variables, modules, the environment and files."""

import dis
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import file_digest
from importlib.util import find_spec
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType

from bothways.judges.files import files_read
from bothways.judges.tallies import tallies
from bothways.redact import redact


def is_library(module_name: str | None) -> bool:
    """Installed code, which is named by its version and not followed further."""
    top = (module_name or "").partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or getattr(sys.modules.get(top), "__path__", "")
    return top in sys.stdlib_module_names or "site-packages" in str(file) or "dist-packages" in str(file)


def contents(file: str | Path | None) -> bytes | None:
    """A file's digest. A notebook's cell has no file."""
    with suppress(OSError, ValueError):
        if file and Path(file).is_file():
            with Path(file).open("rb") as opened:
                return file_digest(opened, "sha256").digest()
    return None


def enclosed(function: FunctionType) -> dict[str, object]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            values[name] = cell.cell_contents
    return values


def reached(function: FunctionType) -> list[object]:
    """For the user's own function."""
    codes = list(_nested(function.__code__))
    names = {name for code in codes for name in code.co_names}
    variables = _variables(function, codes)
    holders = [value for value in variables.values() if isinstance(value, ModuleType | FunctionType)]
    values = [
        *variables.values(),
        *(function.__defaults__ or ()),
        *(c for code in codes for c in code.co_consts),
    ]
    texts = [value for value in values if isinstance(value, str)]
    folder = Path(function.__code__.co_filename).absolute().parent
    return [
        {name: _portable(value, folder) for name, value in variables.items()},
        [_attributes(holder, names, set()) for holder in holders],
        [_imported(name, function) for name in _operands(codes, "IMPORT_NAME")],
        _environment(texts) if names & {"environ", "getenv"} else None,
        [contents(file) for file in files_read(function, function.__globals__ | enclosed(function))],
    ]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _operands(codes: list[CodeType], *operations: str) -> list[str]:
    steps = (step for code in codes for step in dis.get_instructions(code))
    return sorted({step.argval for step in steps if step.opname in operations})


def _variables(function: FunctionType, codes: list[CodeType]) -> dict[str, object]:
    names = [name for name in _operands(codes, "LOAD_GLOBAL", "LOAD_NAME") if name in function.__globals__]
    variables = {name: function.__globals__[name] for name in names} | enclosed(function)
    unread = tallies(function.__code__) | {"__file__"}
    return {name: _without_key(value) for name, value in variables.items() if name not in unread}


def _without_key(value: object) -> object:
    """A new key must not cost the stored verdicts."""
    return None if isinstance(value, str) and redact(value) == "[redacted]" else value


def _portable(value: object, folder: Path) -> object:
    """A path within the project is the same in every checkout, as a committed calibration needs."""
    if isinstance(value, str | PurePath) and Path(value).is_absolute():
        for root in (folder, Path.cwd()):
            if root.name and Path(value).is_relative_to(root):
                return "path", os.path.relpath(value, folder)
    return value


def _attributes(holder: ModuleType | FunctionType, names: set[str], seen: set[object]) -> list[object]:
    if holder in seen or (isinstance(holder, ModuleType) and is_library(holder.__name__)):
        return []
    seen.add(holder)
    values = [vars(holder)[name] for name in sorted(names & vars(holder).keys())]
    return [*values, *(_attributes(each, names, seen) for each in values if isinstance(each, ModuleType))]


def _imported(name: str, function: FunctionType) -> list[bytes | None]:
    """The files of a module that the function imports only when it runs."""
    beside = Path(function.__code__.co_filename).parent / f"{name.replace('.', '/')}.py"
    with suppress(ImportError, ValueError):
        if spec := find_spec(name.partition(".")[0]):
            return [contents(beside), contents(spec.origin)]
    return [contents(beside)]


def _environment(texts: list[str]) -> list[object]:
    return [(text, _without_key(os.environ[text])) for text in texts if text in os.environ]
