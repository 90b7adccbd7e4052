"""Files of conversations, and the answer files of Arena-Hard and FastChat, as tables of outputs."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from bothways.errors import InputError
from bothways.pairs.langchain import from_langchain
from bothways.pairs.render import as_data
from bothways.tables import Record, read_records
from bothways.tables.cells import name_in
from bothways.tables.read import name_of

_QUESTIONS = "question.jsonl"
_IDS = ("uid", "question_id", "id")
_TAKEN_APART = {"messages", "choices", "text", "answer_id", "ans_id", "tstamp", *_IDS}


def is_answer_file(first: Record) -> bool:
    values = first.values
    if isinstance(as_data(values.get("messages")), list):
        return True
    return "question_id" in values and ("choices" in values or values.keys() >= {"text", "answer_id"})


def answer_records(records: Iterable[Record], locator: str) -> Iterator[Record]:
    """A row for each answer, with the columns of a file of outputs."""
    questions = cache(partial(_questions_beside, locator))
    for record in records:
        values = record.values
        key = next((name_in(values[name]) for name in _IDS if name in values), "")
        shared = {name: value for name, value in values.items() if name not in _TAKEN_APART} | {"id": key}
        if "messages" in values:
            yield Record(record.place, shared | _last_turn(record))
            continue
        if (question := questions().get(key)) is None:
            raise InputError(
                f"{record.place}: {_QUESTIONS} has no question with the id {key!r}. Use the {_QUESTIONS} that "
                "these answers were made from."
            )
        shared |= {"case": key, "category": question.get("category")}
        for trial, turns in enumerate(_answers(record)):
            for turn in _turns(question, turns):
                yield Record(record.place, shared | turn | {"trial": trial})


def _last_turn(record: Record) -> dict[str, Any]:
    messages = from_langchain(as_data(record.values["messages"]))
    if not isinstance(messages, list) or not all(
        isinstance(each, dict) and "role" in each for each in messages
    ):
        raise InputError(f"{record.place}: 'messages' must be a list of chat messages, each with a role.")
    asked = [at for at, message in enumerate(messages) if message["role"] == "user"]
    if not asked:
        raise InputError(
            f"{record.place}: 'messages' holds no question from the user, so the judge would not know the task. "
            "Add the question."
        )
    answer: Any = messages[asked[-1] + 1 :] or None
    match answer:
        # Arena-Hard 2.0, which keeps any thinking beside the answer.
        case [{"content": {"answer": text}}]:
            answer = text
    return {"input": messages[asked[-1]].get("content"), "output": answer, "history": messages[: asked[-1]]}


def _answers(record: Record) -> list[list[Any]]:
    """Each trial's answers, turn by turn."""
    match record.values:
        case {"choices": list(choices)} if all(
            isinstance(each, dict) and "turns" in each for each in choices
        ):
            return [_texts(choice["turns"]) for choice in choices] or [[]]
        case {"text": text}:
            return [[text]]
    raise InputError(
        f"{record.place}: 'choices' must list the answers, each with its 'turns'. Use the tool's own file."
    )


def _turns(question: dict[str, Any], answers: list[Any]) -> Iterator[dict[str, Any]]:
    history: list[dict[str, Any]] = []
    asked = _texts(question.get("turns") or question.get("prompt") or question.get("text"))
    references = _texts(question.get("reference"))
    for number, task in enumerate(asked):
        answer, reference = (each[number] if number < len(each) else None for each in (answers, references))
        # FastChat stores this word where a local model fails.
        answer = None if answer == "ERROR" else answer
        yield {"input": task, "output": answer, "reference": reference, "history": history}
        history = [*history, {"role": "user", "content": task}, {"role": "assistant", "content": answer}]


def _texts(turns: Any) -> list[Any]:
    listed = turns if isinstance(turns, list) else [turns]
    return [turn.get("content") if isinstance(turn, dict) else turn for turn in listed]


def _questions_beside(locator: str) -> dict[str, dict[str, Any]]:
    """Both tools keep the questions one folder above the answers."""
    folder = Path(locator).absolute().parent
    for path in (folder / _QUESTIONS, folder.parent / _QUESTIONS):
        if path.is_file():
            rows = (record.values for record in read_records(path, expected=_IDS))
            return {name_in(row.get("question_id", row.get("uid"))): row for row in rows}
    raise InputError(
        f"{name_of(locator)} holds answers and ids but no question, so the judge would not know the task. Put the "
        f"benchmark's {_QUESTIONS} in the same folder or in the one above."
    )
