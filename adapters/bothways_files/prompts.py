"""Takes the task and the outputs back out of a prompt that FastChat or Arena-Hard stored."""

from collections.abc import Iterable
from string import Formatter
from typing import Any, NamedTuple


class Shown(NamedTuple):
    task: str
    a: str
    b: str
    reference: str | None = None

    def swapped(self) -> "Shown":
        return self._replace(a=self.b, b=self.a)


def shown_in(prompt: Any, layouts: Iterable[str]) -> Shown | None:
    """Each layout is a format string over the fields of `Shown`; the first that fits is used."""
    for layout in layouts if isinstance(prompt, str) else ():
        if fields := _fields(prompt.strip(), layout):
            return Shown(fields["task"], fields["a"], fields["b"], fields.get("reference"))
    return None


def _fields(prompt: str, layout: str) -> dict[str, str] | None:
    (opening, *marks), names, *_ = zip(*Formatter().parse(layout), strict=True)
    if not (prompt.startswith(opening) and prompt.endswith(marks[-1])):
        return None
    rest, values = prompt[len(opening) : -len(marks[-1])], []
    for mark in marks[:-1]:
        value, found, rest = rest.partition(mark)
        if not found:
            return None
        values.append(value)
    return dict(zip(names, [*values, rest], strict=False))
