"""Steps through one large JSON or YAML document, so that only a part of it is in memory at a time."""

from collections.abc import Iterator
from typing import Any, Protocol, TextIO

import yaml
from yaml.composer import Composer

from bothways.errors import InputError
from bothways.limits import MAX_NESTING
from bothways.tables.json_rows import JsonValues

WRITE_JSON = "Write it again as JSON: promptfoo export eval EVAL_ID -o results.json"

# Aliases let a small file stand for a vast value.
_MOST_NODES = 1_000_000


def too_deep(name: str) -> InputError:
    return InputError(f"{name}: a value is nested over {MAX_NESTING} levels deep. Flatten or remove it.")


class Document(Protocol):
    def read(self) -> Any:
        """The next value, whole."""

    def object_keys(self) -> Iterator[str] | None:
        """None unless an object is next. The caller consumes the value after each key."""

    def list_items(self) -> Iterator[Any] | None:
        """None unless a list is next."""

    def at_end(self) -> bool: ...


class JsonDocument(JsonValues):
    def object_keys(self) -> Iterator[str] | None:
        return (self._key() for _ in self._members("}")) if self.take("{") else None

    def list_items(self) -> Iterator[Any] | None:
        return (self.read() for _ in self._members("]")) if self.take("[") else None

    def at_end(self) -> bool:
        return not self.peek()

    def malformed(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}. {WRITE_JSON}")

    def _members(self, closing: str) -> Iterator[None]:
        while not self.take(closing):
            yield
            if not self.take(",") and self.peek() != closing:
                raise self.malformed(f"a comma or {closing} is missing, or the file is cut short")

    def _key(self) -> str:
        key = str(self.read())
        if not self.take(":"):
            raise self.malformed("a colon is missing, or the file is cut short")
        return key


class _Loader(Composer, yaml.CSafeLoader):
    """The fast parser, under the composer that can build one node at a time."""

    def __init__(self, file: TextIO) -> None:
        yaml.CSafeLoader.__init__(self, file)
        Composer.__init__(self)


class YamlDocument:
    def __init__(self, file: TextIO) -> None:
        self._loader: Any = _Loader(file)
        self._take(yaml.StreamStartEvent)
        self._take(yaml.DocumentStartEvent)

    def read(self) -> Any:
        node = self._loader.compose_node(None, None)
        _refuse_vast(node)
        return self._loader.construct_document(node)

    def object_keys(self) -> Iterator[str] | None:
        return map(str, self._until(yaml.MappingEndEvent)) if self._take(yaml.MappingStartEvent) else None

    def list_items(self) -> Iterator[Any] | None:
        return self._until(yaml.SequenceEndEvent) if self._take(yaml.SequenceStartEvent) else None

    def at_end(self) -> bool:
        return self._take(yaml.DocumentEndEvent) and self._take(yaml.StreamEndEvent)

    def _until(self, closing: type[yaml.Event]) -> Iterator[Any]:
        while not self._take(closing):
            yield self.read()

    def _take(self, event: type[yaml.Event]) -> bool:
        return bool(self._loader.check_event(event) and self._loader.get_event())


def _refuse_vast(root: yaml.Node) -> None:
    nodes = [root]
    for node in nodes:
        if isinstance(node, yaml.MappingNode):
            nodes.extend(part for entry in node.value for part in entry)
        elif isinstance(node, yaml.SequenceNode):
            nodes.extend(node.value)
        if len(nodes) > _MOST_NODES:
            raise yaml.YAMLError(
                f"the value in line {root.start_mark.line + 1} has over {_MOST_NODES:,} parts"
            )
