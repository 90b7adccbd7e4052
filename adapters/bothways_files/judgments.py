"""Turns another tool's judgments into pairs with recorded verdicts."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bothways.errors import InputError
from bothways.model import Verdict
from bothways.pairs.outputs import Output, Recorded, Row, Rows
from bothways.pairs.settings import SourceSettings
from bothways.tables import Record
from bothways.tables.cells import name_in
from bothways.tables.records import listed
from bothways_files.prompts import Shown

# What FastChat and Arena-Hard store in place of a reply when a call fails.
_FAILED_CALL = "$ERROR$"
UNNAMED_BASELINE = "baseline"


class Game(NamedTuple):
    """One presentation. `shown` is None if the prompt is left out or in an unknown layout, `recorded` if the call failed."""

    shown: Shown | None
    recorded: Recorded | None


@dataclass(slots=True, kw_only=True)
class Judgment:
    place: str
    question: str
    judge: str
    # The nth game shows the nth model first.
    models: tuple[str, str]
    games: tuple[Game, Game]
    metadata: Mapping[str, Any] = field(default_factory=dict)


class Format(NamedTuple):
    # Columns that together mark a file of this format.
    marks: Set[str]
    parse: Callable[[Record], Judgment]


def required(record: Record, column: str) -> str:
    if name := name_in(record.values.get(column)):
        return name
    raise InputError(f"{record.place}: this judgment has no {column!r}. Restore it, or delete the row.")


def recorded_from(verdict: Verdict | None, reply: str) -> Recorded | None:
    if verdict is None and reply.rstrip().endswith(_FAILED_CALL):
        return None
    return Recorded(verdict or "INVALID", reply)


def rows_from_judgments(
    read: Callable[[], Iterable[Judgment]], source: str, settings: SourceSettings
) -> Rows:
    found = {(judgment.models, judgment.judge) for judgment in read()}
    sides = _sides(sorted({models for models, _ in found}), source, settings.baseline, settings.candidate)
    judges = sorted({judge for models, judge in found if sides in (models, models[::-1])})
    if len(judges) > 1:
        raise InputError(f"{source} mixes the judges {listed(judges)}. Split it into one file for each.")
    chosen = (judgment for judgment in read() if sides in (judgment.models, judgment.models[::-1]))
    return Rows(
        rows=(_row(judgment, sides, audit=settings.recorded) for judgment in chosen),
        baseline_name=sides[0],
        candidate_name=sides[1],
        model_names=tuple(name for name in sides if name != UNNAMED_BASELINE),
        recorded_by=judges[0] or None,
    )


def _sides(
    match_ups: Sequence[tuple[str, str]], source: str, baseline: str | None, candidate: str | None
) -> tuple[str, str]:
    """The one match-up that fits the names given. Several are never pooled."""
    either_way = [*match_ups, *(models[::-1] for models in match_ups)]
    fitting = [
        sides for sides in either_way if baseline in (None, sides[0]) and candidate in (None, sides[1])
    ]
    # A file that has the two models in both roles does not say which is the baseline.
    as_stored = [sides for sides in dict.fromkeys(fitting) if sides in match_ups] or fitting
    if len(set(map(frozenset, fitting))) == 1 and len(as_stored) == 1:
        return as_stored[0]
    offered = "; ".join(f"{one!r} against {other!r}" for one, other in match_ups[:30])
    raise InputError(f"{source} holds {offered}. Choose one match-up with --baseline and --candidate.")


def _row(judgment: Judgment, sides: tuple[str, str], *, audit: bool) -> Row:
    games = judgment.games if judgment.models == sides else judgment.games[::-1]
    shown = _shown(judgment, games, audit=audit)
    shared: dict[str, Any] = {
        "input": shown.task,
        "reference": shown.reference,
        "id": judgment.question,
        "case": judgment.question,
        "metadata": judgment.metadata,
    }
    return Row(
        baseline=Output(value=shown.a, **shared),
        # Only the candidate has the problem, so that the gate counts the row once.
        candidate=Output(value=shown.b, problem=_problem(*games, audit=audit), **shared),
        place=judgment.place,
        baseline_first=games[0].recorded,
        candidate_first=games[1].recorded,
    )


def _shown(judgment: Judgment, games: Sequence[Game], *, audit: bool) -> Shown:
    """The texts, with the baseline's in slot A."""
    if shown := games[0].shown or (games[1].shown and games[1].shown.swapped()):
        return shown
    if not audit and any(game.recorded for game in games):
        raise InputError(
            f"{judgment.place} holds verdicts but no texts in the tool's standard prompt layout, so no judge can "
            "read it. Use --judge recorded, or run on the tool's answer files."
        )
    # Unequal, so that they are not identical outputs; of one length, so that length explains nothing.
    return Shown(
        f"Question {judgment.question}", "(Output 1 is not in the file.)", "(Output 2 is not in the file.)"
    )


def _problem(one: Game, other: Game, *, audit: bool) -> str | None:
    if one.shown and other.shown and one.shown != other.shown.swapped():
        return "mismatched_games"
    # Another judge can still take the pair, if the file kept its texts.
    usable = (one.recorded and other.recorded) or (not audit and (one.shown or other.shown))
    return None if usable else "failed_judge_call"
