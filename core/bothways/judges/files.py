"""Works out which files a function reads while it runs, so that their contents join its identity."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType

from bothways.judges.syntax import definitions

_OPENING = frozenset({"open", "read_text", "read_bytes"})
_REWRITING = frozenset({"write_text", "write_bytes"})
_WRITING_MODE = re.compile(r"\A'[rbt]*[wax+][bt+]*'\Z|O_WRONLY|O_RDWR|O_APPEND")
# Library calls such as `read_csv`, whose first argument may be a file.
_LOADING = re.compile("read|load|from_file")
# The only calls that are made to work out a file's name. They change nothing.
_NAMING = re.compile(
    r"(?:\A|\.)(?:Path|str|fspath|join|joinpath|dirname|abspath|realpath|expanduser|resolve|absolute"
    r"|with_name|with_suffix|cwd|getcwd|home|format|getenv|environ\.get)\Z"
)


class UnknownFileError(Exception):
    """The function reads a file whose name is known only during a call."""


def files_read(function: FunctionType, variables: dict[str, object]) -> list[Path]:
    """Without those that it also writes: they are its logs, which grow with every call."""
    found = definitions(function.__code__)
    if not found and _OPENING.intersection(function.__code__.co_names):
        raise UnknownFileError
    return [file for definition in found for file in _Scope(definition, variables).files_read()]


class _Scope:
    def __init__(self, definition: ast.AST, variables: dict[str, object]) -> None:
        self._nodes = list(ast.walk(definition))
        self._variables = variables

    def files_read(self) -> list[Path]:
        uses = [use for node in self._nodes if isinstance(node, ast.Call) for use in self._uses(node)]
        written = {self._path(name) or ast.unparse(name) for name, use in uses if use == "writes"}
        files = []
        for name, use in uses:
            path = self._path(name)
            if (path or ast.unparse(name)) in written:
                continue
            if path:
                files.append(path)
            elif use == "reads":
                raise UnknownFileError
        return files

    def _uses(self, call: ast.Call) -> Iterator[tuple[ast.expr, str]]:
        """The expression that names a file, and what the call does with it."""
        called = ast.unparse(call.func).rpartition(".")[2]
        keywords = {each.arg: each.value for each in call.keywords}
        arguments = [*call.args, *(keywords[key] for key in ("file", "mode") if key in keywords)]
        if called not in _OPENING | _REWRITING:
            if _LOADING.match(called) and arguments:
                yield arguments[0], "may read"
            return
        if isinstance(call.func, ast.Attribute) and not self._is_module(call.func.value):
            arguments.insert(0, call.func.value)
        modes = [ast.unparse(each) for each in arguments[1:2]]
        writes = called in _REWRITING or any(map(_WRITING_MODE.search, modes))
        yield arguments[0] if arguments else call, "writes" if writes else "reads"

    def _is_module(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and isinstance(self._variables.get(node.id), ModuleType)

    def _path(self, node: ast.expr) -> Path | None:
        with suppress(Exception):
            if isinstance(value := self._value(node), str | os.PathLike):
                return Path(value)
        return None

    def _value(self, node: ast.expr) -> object:
        parts = list(ast.walk(node))
        if not all(_NAMING.search(ast.unparse(each.func)) for each in parts if isinstance(each, ast.Call)):
            raise UnknownFileError
        names = {each.id: self._variable(each.id) for each in parts if isinstance(each, ast.Name)}
        return eval(compile(ast.Expression(node), "<file name>", "eval"), names)

    def _variable(self, name: str) -> object:
        """A local variable is known only if it is set once, by a plain assignment."""
        bindings = [node for node in self._nodes if _binds(node, name)]
        if not bindings:
            return (self._variables | {"str": str})[name]
        (value,) = [n.value for n in self._nodes if isinstance(n, ast.Assign) and n.targets == bindings]
        return self._value(value)


def _binds(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Name(id=bound, ctx=ast.Store()) | ast.arg(arg=bound):
            return bound == name
    return False
