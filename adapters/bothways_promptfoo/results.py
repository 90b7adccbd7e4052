"""Reads each of Promptfoo's output formats as results version 3: a stream of cells, and a head."""

from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import yaml

from bothways.errors import InputError
from bothways.tables.read import explained, open_bytes
from bothways_promptfoo.documents import WRITE_JSON, Document, JsonDocument, YamlDocument, too_deep
from bothways_promptfoo.file_vars import JAVASCRIPT
from bothways_promptfoo.suite import Suite
from bothways_promptfoo.version2 import table_cells
from bothways_promptfoo.wide_csv import csv_cells

Json: TypeAlias = dict[str, Any]

# What `promptfoo.evaluate()` returns is the inner `results` of a file, with nothing around it.
_CELLS, _TESTS = ("results.results", "results"), "config.tests"
_TABLE_ROWS = ("results.table.body", "table.body")
_STEPPED_INTO = ("results", "results.table", "table", "config")
_STREAMED = (*_CELLS, *_TABLE_ROWS, _TESTS, "traces", "blobAssets")


class IsConfigError(InputError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is a Promptfoo config, not its results. {WRITE_JSON}")


class Results:
    """`head` is what stands around the cells. It and `suite` are complete once the cells have been read."""

    def __init__(self, path: Path, name: str) -> None:
        self.head: Json = {}
        self.suite = Suite()
        self._path, self._name = path, name

    def cells(self) -> Iterator[Any]:
        with explained(self._name), TextIOWrapper(open_bytes(self._path), "utf-8-sig", newline="") as file:
            try:
                yield from self._read(file, format_of(self._path))
            except UnicodeDecodeError:
                raise InputError(f"{self._name} is not UTF-8 text. {WRITE_JSON}") from None
            except yaml.YAMLError as error:
                raise InputError(f"{self._name} is not valid YAML: {error}. {WRITE_JSON}") from None
            except RecursionError:
                raise too_deep(self._name) from None

    def at(self, path: str) -> Any:
        return value_at(self.head, path)

    def _read(self, file: TextIO, suffix: str) -> Iterator[Any]:
        if suffix == ".json":
            return self._document_cells(JsonDocument(file, self._name))
        if suffix in (".yaml", ".yml"):
            return self._document_cells(YamlDocument(file))
        if suffix in (".jsonl", ".ndjson"):
            return _lines(JsonDocument(file, self._name))
        if suffix in (".csv", ".tsv"):
            return csv_cells(file, self._name)
        if suffix in JAVASCRIPT:
            raise IsConfigError(self._name)
        raise InputError(f"{self._name} must be a .json, .jsonl, .yaml or .csv file. {WRITE_JSON}")

    def _document_cells(self, document: Document) -> Iterator[Any]:
        keys = document.object_keys()
        table_rows = []
        for path, item in self._walk(document, keys or iter(()), self.head, ""):
            if path == _TESTS:
                self.suite.add(item)
            elif path in _TABLE_ROWS:
                table_rows.append(item)
            elif path in _CELLS and self._is_numbered(item):
                yield item
        if "version" in self.head:
            self.head = {"results": self.head, "config": {}}
        self.suite.add_scenarios(self.at("config.scenarios"))
        if "results" not in self.head and self.head.keys() & {"providers", "targets"}:
            raise IsConfigError(self._name)
        if not document.at_end() or self.at("results.version") not in (2, 3):
            raise InputError(f"{self._name} is not one eval with results version 2 or 3. {WRITE_JSON}")
        # YAML that ends early is still valid, but Promptfoo writes the config after the results.
        if isinstance(document, YamlDocument) and "config" not in self.head:
            raise InputError(f"{self._name} is cut short. {WRITE_JSON}")
        if self.at("results.version") == 2:
            yield from table_cells(table_rows, self.at("results.table.head.vars"), self._name)

    def _is_numbered(self, cell: Any) -> bool:
        """Whether this is a cell of version 3. Where the keys were sorted, the version comes after the cells."""
        version = self.at("results.version") or self.head.get("version")
        return version != 2 if version else isinstance(cell, dict) and "testIdx" in cell

    def _walk(
        self, document: Document, keys: Iterator[str], into: Json, prefix: str
    ) -> Iterator[tuple[str, Any]]:
        for key in keys:
            path = prefix + key
            if path in _STEPPED_INTO and (inner := document.object_keys()):
                into[key] = {}
                yield from self._walk(document, inner, into[key], f"{path}.")
            elif path in _STREAMED and (items := document.list_items()):
                yield from ((path, item) for item in items)
            else:
                into[key] = document.read()


def format_of(path: Path) -> str:
    """The file's suffix, or the one before `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def value_at(value: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _lines(document: Document) -> Iterator[Any]:
    while not document.at_end():
        yield document.read()
