"""How many rows an eval was meant to have. An interrupted or filtered eval still lists its whole suite."""

from collections import Counter
from collections.abc import Iterable
from itertools import product
from math import prod
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from bothways_promptfoo.file_vars import is_file

# What a scenario's tests inherit key by key.
_MERGED = ("vars", "options")


class _Shape(NamedTuple):
    """All that decides how many rows a test becomes."""

    # For each var, its number of values, or the pattern of the files that it stands for.
    values: tuple[tuple[str, int | str], ...]
    repeat: int | None
    unexpanded: bool | None


class Suite:
    """The tests of an eval's config. The arithmetic follows Promptfoo's `generateVarCombinations`."""

    def __init__(self) -> None:
        self._tests: Counter[_Shape] = Counter()

    def add(self, test: Any) -> None:
        # Older releases list the file that holds the tests.
        if isinstance(test, dict) and test.get("providers") != [] and test.get("prompts") != []:
            self._tests[_shape(test)] += 1

    def add_scenarios(self, scenarios: Any) -> None:
        for scenario in _items(scenarios):
            for shared, test in product(
                _items(scenario.get("config")), _items(scenario.get("tests") or [{}])
            ):
                merged = {key: _object(shared.get(key)) | _object(test.get(key)) for key in _MERGED}
                self.add(shared | test | merged)

    @property
    def has_patterns(self) -> bool:
        """With a pattern of files, `rows` is only a lower bound."""
        return any(isinstance(count, str) for shape in self._tests for _, count in shape.values)

    def rows(self, default_test: Any, repeat: int, files: set[str], *, expanded: bool) -> int | None:
        """None if the config lists no test. `files` are the file-backed vars that the results show."""
        default = _shape(_object(default_test))

        def rows_of(shape: _Shape) -> int:
            unexpanded = default.unexpanded if shape.unexpanded is None else shape.unexpanded
            values = dict(default.values + shape.values).values() if expanded and not unexpanded else ()
            return prod(_count(each, files) for each in values) * (shape.repeat or default.repeat or repeat)

        return sum(rows_of(shape) * times for shape, times in self._tests.items()) or None


def is_expandable(value: Any) -> bool:
    """Promptfoo makes a row of each item of a list of strings."""
    return isinstance(value, list) and bool(value) and isinstance(value[0], str)


def _shape(test: dict[str, Any]) -> _Shape:
    options = _object(test.get("options"))
    repeat, unexpanded = options.get("repeat"), options.get("disableVarExpansion")
    if options.get("transformVars"):
        # What a transform makes of a list is unknown, so the test counts as one row.
        unexpanded = True
    return _Shape(
        values=tuple((name, _values(value)) for name, value in _object(test.get("vars")).items()),
        repeat=repeat if isinstance(repeat, int) else None,
        unexpanded=None if unexpanded is None else bool(unexpanded),
    )


def _values(value: Any) -> int | str:
    if is_file(value) and any(mark in value for mark in "*?[{"):
        return str(value)
    return len(value) if is_expandable(value) else 1


def _count(values: int | str, files: set[str]) -> int:
    if isinstance(values, int):
        return values
    return sum(PurePosixPath(file).match(values) for file in files) or 1


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> Iterable[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
