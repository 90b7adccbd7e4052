"""FastChat's pairwise judgments, such as MT-Bench's gpt-4_pair.jsonl."""

import re

from bothways.errors import InputError
from bothways.model import Verdict
from bothways.tables import Record
from bothways.tables.cells import name_in
from bothways.tables.records import shown
from bothways_files.judgments import Format, Game, Judgment, recorded_from, required
from bothways_files.prompts import Shown, shown_in

_ANSWERS = (
    "[The Start of Assistant A's Answer]\n{a}\n[The End of Assistant A's Answer]\n\n"
    "[The Start of Assistant B's Answer]\n{b}\n[The End of Assistant B's Answer]"
)
_REFERENCE = "[The Start of Reference Answer]\n{reference}\n[The End of Reference Answer]\n\n"
_CONVERSATIONS = (
    "<|The Start of Assistant A's Conversation with User|>\n\n### User:\n{task}\n\n### Assistant A:\n{a}\n\n"
    "<|The End of Assistant A's Conversation with User|>\n\n\n"
    "<|The Start of Assistant B's Conversation with User|>\n\n### User:\n{again}\n\n### Assistant B:\n{b}\n\n"
    "<|The End of Assistant B's Conversation with User|>"
)
_ONE_TURN = ("[User Question]\n{task}\n\n" + _REFERENCE + _ANSWERS, "[User Question]\n{task}\n\n" + _ANSWERS)
_TWO_TURNS = (
    "<|The Start of Reference Answer|>\n\n{reference}\n\n<|The End of Reference Answer|>\n\n\n"
    + _CONVERSATIONS,
    _CONVERSATIONS,
)
_SECOND_TURN = re.compile(r"\n\n### Assistant [AB]:\n")
# A winner is stored as a model, and the second game shows model_2 first.
_SLOTS: dict[str, dict[str, Verdict | None]] = {
    "g1": {"model_1": "A", "model_2": "B", "tie": "TIE", "error": None},
    "g2": {"model_1": "B", "model_2": "A", "tie": "TIE", "error": None},
}


def _judgment(record: Record) -> Judgment:
    if "m1_score" in record.values:
        raise InputError(
            f"{record.place}: the judge graded each output alone, so there is no order to audit. "
            "Use a file made with a pairwise prompt."
        )
    judge = record.values.get("judge")
    return Judgment(
        place=record.place,
        question=required(record, "question_id"),
        # Stored as [model, prompt name]; the prompt varies with the question.
        judge=name_in(judge[0] if isinstance(judge, list) and judge else judge),
        models=(required(record, "model_1"), required(record, "model_2")),
        games=(_game(record, "g1"), _game(record, "g2")),
        metadata={"turn": record.values.get("turn")},
    )


def _game(record: Record, game: str) -> Game:
    winner = required(record, f"{game}_winner")
    if winner not in _SLOTS[game]:
        raise InputError(
            f"{record.place}: {game}_winner is {shown(winner)}. Write model_1, model_2, tie or error."
        )
    texts = shown_in(record.values.get(f"{game}_user_prompt"), (*_ONE_TURN, *_TWO_TURNS))
    reply = str(record.values.get(f"{game}_judgment") or "")
    return Game(texts and _without_slots(texts), recorded_from(_SLOTS[game][winner], reply))


def _without_slots(texts: Shown) -> Shown:
    """The second turn of a conversation is headed by its slot, which differs between the games."""
    a, b = (_SECOND_TURN.sub("\n\n### Assistant:\n", output) for output in (texts.a, texts.b))
    return texts._replace(a=a, b=b)


FORMAT = Format({"model_1", "model_2", "g1_winner", "g2_winner"}, _judgment)
