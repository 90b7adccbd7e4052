"""The syntax tree of a function that is already compiled."""

import ast
import linecache
from functools import lru_cache
from types import CodeType


def definitions(code: CodeType) -> list[ast.AST]:
    """Several, where lambdas share a line. None, if the source is gone."""
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename))
    return _by_place(source).get((code.co_firstlineno, code.co_name), [])


@lru_cache(maxsize=8)
def _by_place(source: str) -> dict[tuple[int, str], list[ast.AST]]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return {}
    found: dict[tuple[int, str], list[ast.AST]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            found.setdefault((line, getattr(node, "name", "<lambda>")), []).append(node)
    return found
