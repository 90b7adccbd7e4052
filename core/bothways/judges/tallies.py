"""Finds the variables that a function only adds to, such as a count of its calls.

What a function never reads cannot change its verdicts, so it stays out of the judge's identity.
"""

import ast
import linecache
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType

_ADDING = ("append", "appendleft", "extend", "add")


def tallies(code: CodeType) -> set[str]:
    """Its global and enclosing names that are written and never read. None, if the source is gone."""
    uses = list(_uses(code))
    return {name for name, _, _ in uses} - {name for name, _, writes in uses if not writes}


def tallied_attributes(methods: Iterable[CodeType]) -> set[str]:
    """The attributes of `self` that these methods write and never read."""
    written, read = set(), set()
    for code in methods:
        uses = list(_uses(code))
        own = [(attribute, writes) for name, attribute, writes in uses if (name,) == code.co_varnames[:1]]
        if not _definitions(code) or any(attribute in (None, "__dict__") for attribute, _ in own):
            # Unseen code, or a function that is handed `self`, may read any of them.
            return set()
        written |= {attribute for attribute, writes in own if writes and attribute}
        read |= {attribute for attribute, writes in own if not writes}
    return written - read


def _uses(code: CodeType) -> Iterator[tuple[str, str | None, bool]]:
    """For each use of a name: the name, the attribute taken from it, and whether the use only writes."""
    for definition in _definitions(code):
        parents = {child: node for node in ast.walk(definition) for child in ast.iter_child_nodes(node)}
        for node, parent in parents.items():
            if isinstance(node, ast.Name):
                yield (
                    node.id,
                    parent.attr if isinstance(parent, ast.Attribute) else None,
                    _writes(node, parents),
                )


def _writes(node: ast.expr, parents: dict[ast.AST, ast.AST]) -> bool:
    while isinstance(outer := parents[node], ast.Attribute | ast.Subscript) and outer.value is node:
        node = outer
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return True
    if not (
        isinstance(node, ast.Attribute) and node.attr in _ADDING and getattr(outer, "func", None) is node
    ):
        return False
    match parents[outer]:
        case ast.Expr():
            return True
        case ast.BoolOp(op=ast.Or(), values=[first, *_]):
            return first is outer and node.attr == "append"
    return False


def _definitions(code: CodeType) -> list[ast.AST]:
    """Several, where lambdas share a line."""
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
