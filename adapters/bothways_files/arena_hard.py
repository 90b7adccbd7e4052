"""Arena-Hard's judgment files, versions 0.1 and 2.0."""

from typing import Any

from bothways.errors import InputError
from bothways.model import Verdict
from bothways.tables import Record
from bothways.tables.cells import name_in
from bothways.tables.records import shown
from bothways_files.judgments import UNNAMED_BASELINE, Format, Game, Judgment, recorded_from, required
from bothways_files.prompts import shown_in

_LAYOUT = (
    "<|User Prompt|>\n{task}\n\n"
    "<|The Start of Assistant A's Answer|>\n{a}\n<|The End of Assistant A's Answer|>\n\n"
    "<|The Start of Assistant B's Answer|>\n{b}\n<|The End of Assistant B's Answer|>"
)
# Scores name slots, and the first game shows the baseline first. A strong win is one win here.
_VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(("A>B", "A>>B", "B<A", "B<<A"), "A"),
    **dict.fromkeys(("B>A", "B>>A", "A<B", "A<<B"), "B"),
    **dict.fromkeys(("A=B", "B=A"), "TIE"),
}


def _judgment(record: Record) -> Judgment:
    values, games = record.values, record.values.get("games")
    if not isinstance(games, list) or len(games) != 2:
        raise InputError(
            f"{record.place}: 'games' must list two games, one for each order. Use a JSONL file that "
            "Arena-Hard made with pairwise judging."
        )
    return Judgment(
        place=record.place,
        question=required(record, "uid" if "uid" in values else "question_id"),
        judge=name_in(values.get("judge")),
        models=(name_in(values.get("baseline")) or UNNAMED_BASELINE, required(record, "model")),
        games=(_game(games[0], record.place), _game(games[1], record.place)),
        metadata={"category": values.get("category")},
    )


def _game(game: Any, place: str) -> Game:
    # Version 2.0 stores a failed call as null.
    if game is None:
        return Game(None, None)
    if not isinstance(game, dict) or not isinstance(game.get("score", 0), str | None):
        raise InputError(
            f'{place}: the game {shown(game)} has no score such as "A>B". Use Arena-Hard\'s own file.'
        )
    verdict = _VERDICTS.get("".join(name_in(game["score"]).upper().split()).strip("[]"))
    return Game(shown_in(_prompt(game), [_LAYOUT]), recorded_from(verdict, _reply(game)))


def _prompt(game: dict[str, Any]) -> Any:
    match game:
        case {"prompt": [*_, {"content": prompt}]} | {"user_prompt": prompt}:
            return prompt
    return None


def _reply(game: dict[str, Any]) -> str:
    match game:
        case {"judgment": {"answer": str(reply)} | str(reply)}:
            return reply
    return ""


FORMAT = Format({"model", "games"}, _judgment)
