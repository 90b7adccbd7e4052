"""Offers each column of an eval as a variant, under the names that Promptfoo's viewer gives it."""

from collections import Counter
from functools import partial
from textwrap import shorten
from typing import TypedDict

from bothways.pairs.outputs import Variant
from bothways_promptfoo.evals import Eval
from bothways_promptfoo.model import OWN_CODE, Column
from bothways_promptfoo.outputs import outputs, was_asked

_LONGEST_NAME = 60
_NO_MODEL = (*OWN_CODE, "http", "https", "ws", "wss", "webhook")
_API_KINDS = ("chat", "completion", "messages", "responses", "converse", "assistant", "text-generation")


class Ref(TypedDict):
    """How a later push finds the column again."""

    file: str | None
    eval_id: str | None
    content: str
    column: int


def variants(source: Eval, *, alone: bool, is_users_file: bool, context_key: str) -> list[Variant]:
    file = str(source.path.absolute()) if is_users_file else None
    original = source.head.copy_of
    return [
        Variant(
            name=name,
            outputs=partial(outputs, source, index, alone=alone, context_key=context_key),
            identity=source.identity(index),
            aliases=_aliases(index, source.columns[index]),
            default_baseline=index == min(source.columns),
            was_asked=was_asked(source, index),
            pending=source.pending(index),
            key_space=f"promptfoo:{source.content}",
            model_names=_model_names(source.samples[index].provider_id) if index in source.samples else (),
            ref=Ref(file=file, eval_id=source.head.id, content=source.content, column=index),
            unpushable=original and f"it is the annotated copy of {original}",
        )
        for index, name in _names(source).items()
    ]


def _names(source: Eval) -> dict[int, str]:
    """Whatever tells the columns apart: the provider, the prompt's label, both, or the number."""
    columns = source.columns
    if len(columns) == 1:
        return dict.fromkeys(columns, source.name)
    if len({column.label for column in columns.values()}) == 1:
        names = {index: column.provider for index, column in columns.items()}
    elif len({column.provider for column in columns.values()}) == 1:
        names = {index: _short(column.label) for index, column in columns.items()}
    else:
        names = {index: f"[{column.provider}] {_short(column.label)}" for index, column in columns.items()}
    uses = Counter(names.values())
    return {index: name if uses[name] == 1 else f"{name} #{index}" for index, name in names.items()}


def _short(label: str) -> str:
    """A prompt with no label is labelled with its whole template."""
    return shorten(label, _LONGEST_NAME, placeholder="...")


def _aliases(index: int, column: Column) -> tuple[str, ...]:
    # A prompt from a file is labelled "FILE: TEMPLATE".
    file = column.label.partition(": ")[0]
    spellings = (
        str(index),
        f"#{index}",
        column.provider,
        column.label,
        f"[{column.provider}] {column.label}",
        file,
    )
    return tuple(dict.fromkeys(filter(None, spellings)))


def _model_names(provider_id: str) -> tuple[str, ...]:
    """("openai", "gpt-5") for openai:chat:gpt-5. Labels are left out, as they are often ordinary words."""
    vendor, *rest = provider_id.split(":")
    model = ":".join(part for part in rest if part not in _API_KINDS)
    if not model or vendor in _NO_MODEL:
        return ()
    return tuple(dict.fromkeys((vendor, model, model.rpartition("/")[2])))
