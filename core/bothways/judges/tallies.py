"""Finds the variables that a function only adds to, such as a count of its calls.

What a function never reads cannot change its verdicts, so it stays out of the judge's identity.
"""

import ast
from collections.abc import Iterable, Iterator
from types import CodeType

from bothways.judges.syntax import definitions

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
        if not definitions(code) or any(attribute in (None, "__dict__") for attribute, _ in own):
            # Unseen code, or a function that is handed `self`, may read any of them.
            return set()
        written |= {attribute for attribute, writes in own if writes and attribute}
        read |= {attribute for attribute, writes in own if not writes}
    return written - read


def _uses(code: CodeType) -> Iterator[tuple[str, str | None, bool]]:
    """For each use of a name: the name, the attribute taken from it, and whether the use only writes."""
    for definition in definitions(code):
        parents = {child: node for node in ast.walk(definition) for child in ast.iter_child_nodes(node)}
        counting = set(map(_counter, parents))
        for node, parent in parents.items():
            if isinstance(node, ast.Name):
                yield (
                    node.id,
                    parent.attr if isinstance(parent, ast.Attribute) else None,
                    node in counting or _writes(node, parents),
                )


def _counter(statement: ast.AST) -> ast.AST | None:
    """The name that is read only to step it on: `n = n + 1`, `d[k] = d.get(k, 0) + 1` or `next(count)`."""
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id="next"), args=[counter])):
            return _root(counter)
        case ast.Assign(targets=[target], value=ast.BinOp(left=old, op=ast.Add(), right=ast.Constant())):
            match target, old:
                case ast.Subscript(value=held), ast.Call(func=ast.Attribute(value=read, attr="get")):
                    target, old = held, read
            return _root(old) if ast.unparse(target) == ast.unparse(old) else None
    return None


def _root(node: ast.expr) -> ast.expr:
    return _root(node.value) if isinstance(node, ast.Attribute | ast.Subscript) else node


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
