"""Reads the verdict and the reasons out of a judge's reply. docs/judges.md states the rules."""

import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import repeat
from operator import contains
from typing import TYPE_CHECKING

from bothways.judges.mentions import QUOTED_CONTEXT, conclusion, named
from bothways.model import OVERALL, Verdict

if TYPE_CHECKING:
    from bothways.judges.base import Presentation

_Fields = tuple[tuple[str, object], ...]
_WasShown = Callable[[str], bool]

_VERDICT_KEY = re.compile(
    r"(?:final|overall|corrected|revised)?[_ ]?(?:verdict|winner|choice|better|preference|decision)"
)
# Another verdict under such a key would outrank the first.
_LAST_WORD_KEYS = ("final", "overall", "correction")
_REASON_KEYS = ("reasons", "reasoning", "reason", "why", "explanation", "rationale")
# Keeps repeated keys, of which a dict would keep the last.
_JSON = json.JSONDecoder(
    object_pairs_hook=lambda items: tuple([(key.lower(), v) for key, v in items]), strict=False
)
_OBJECT_START = re.compile(r"\{\s*[\"']")
_NEXT_KEY = re.compile(r'\s*[{,]\s*"([^"]*)"\s*:\s*')
_MOST_OBJECTS = 20
_CORRECTION = re.compile(r"(?i)\b(?:correction|meant|wait|actually|should (?:be|have been))\b")
# JSON with a quoting mistake. It has no inner object, so its last key is at the top level.
_BROKEN_OBJECT = re.compile(
    r"(?:```json\s*)?\{(?:[^{]|\{(?!\s*[\"']))*[\"']verdict[\"']: ?[\"'](\w+)[\"'][\s,]*\}(?:\s*```)?"
)
_FENCED = re.compile(r"```(?:json)?\s*(\{.*\})\s*```", re.DOTALL | re.IGNORECASE)
# What the prompt asks for, and so how nearly every reply ends: a whole sentence, then the mark.
_USUAL_ENDING = re.compile(r"\.(?:(?<=\w{3}\.)\s| ?\n)\s*(?:(?:Final v|V)erdict: )?(\[\[\w{1,7}\]\])\Z")
# Such an ending outranks verdicts in words, but not another mark or an object.
_RIVAL = re.compile(rf"\[(?:\\?\[|[AB][<>=])|{_OBJECT_START.pattern}")
_CLOSING_LINE = re.compile(r"\n[*_ ]{0,4}\[\[[^\]\n]{1,8}\]\][*_. ]{0,4}\Z")

# Models mark their thinking in many ways: <think>, [THINK], <|begin_of_thought|>, channels and more.
_THOUGHT = r"[\w:]{0,12}(?:think|thought|reasoning|scratchpad)\w{0,12}\|?[>\]\u25b7]"
_THINKING_STARTS = re.compile(
    rf"(?i)[<\[\u25c1]\|?{_THOUGHT}|(?:<\|start\|>assistant)?<\|channel\|?>(?:analysis|thought)"
)
_THINKING_ENDS = re.compile(rf"(?i)[<\[\u25c1](?:/{_THOUGHT}|\|end_{_THOUGHT}|\|channel\|>final|channel\|>)")
_TOKEN = re.compile(r"(?:<\|start\|>assistant)?<\|\w{3,24}\|>|(?:</s>|<end_of_turn>)\Z")
_COURTESY = re.compile(
    r"\n(?:I h|H)ope th(?:is|at) helps[.!]?\Z|\nLet me know if you (?:need|have) [a-z ]{1,40}[.!]?\Z"
)
# An answer shorter than this only announces what the thinking worked out.
_SHORTEST_REASONS = 100


def read_verdict(text: str, presentation: "Presentation | None" = None, *, cut: bool = False) -> Verdict:
    """`cut` says that the reply hit a token limit, so that its conclusion may be missing."""
    was_shown = _shown_in(presentation)
    answer = _split_thinking(text, was_shown)[1]
    if verdict := named(answer):
        return verdict
    if (fields := _json_fields(answer)) is not None:
        return _json_verdict(fields, was_shown)
    if answer.startswith(("{", "```json")) and (broken := _BROKEN_OBJECT.fullmatch(answer)):
        return (not was_shown(answer) and named(broken[1])) or "INVALID"
    usual = _USUAL_ENDING.search(answer, max(0, len(answer) - 40))
    if usual and not cut and not _RIVAL.search(answer, 0, usual.start()) and not was_shown(usual[1]):
        return named(usual[1]) or "INVALID"
    if was_shown(answer):
        return "INVALID"
    # Markdown writers escape the brackets.
    answer = _COURTESY.sub("", answer).replace(r"\[\[", "[[").replace(r"\]\]", "]]")
    return conclusion(_with_objects_as_marks(answer, was_shown), was_shown, cut=cut)


def read_verdicts(
    text: str, names: Iterable[str], presentation: "Presentation | None" = None, *, cut: bool = False
) -> dict[str, Verdict]:
    """A verdict for each criterion. One that cannot be read leaves the others standing."""
    was_shown = _shown_in(presentation)
    answer = _split_thinking(text, was_shown)[1]
    return {name: _criterion_verdict(answer, name, was_shown, cut) for name in names}


def reasons(text: str, criterion: str = OVERALL) -> str:
    """The judge's reasons, without its JSON or verdict line. Its thinking stands in where it gave no others."""
    thinking, answer = _split_thinking(text, _shown_in(None))
    fields = _json_fields(answer)
    if criterion and (values := _criterion_values(answer, criterion)):
        fields = values[-1] if isinstance(values[-1], tuple) else (("reasons", reasons(str(values[-1]))),)
    elif criterion and (lines := _criterion_lines(answer, criterion)):
        answer = _section(answer, lines[-1])
    given = next((value for key, value in fields or () if key in _REASON_KEYS), None)
    if isinstance(given, list):
        given = " ".join(map(str, given))
    if isinstance(given, str):
        # JSON can spell half a character, which no file or platform takes.
        return given.encode(errors="replace").decode().strip()
    said = answer[:-40] + _CLOSING_LINE.sub("", answer[-40:])
    if len(said) < _SHORTEST_REASONS and len(thinking) > len(said):
        said = f"{thinking}\n\n{said}"
    return said.strip()


def answer_of(text: str) -> str:
    """A reply without the model's thinking."""
    return _split_thinking(text, _shown_in(None))[1]


def _shown_in(presentation: "Presentation | None") -> _WasShown:
    """Tells whether a piece of the reply could be a quotation of what the judge was shown."""
    texts = [each for each in presentation or () if isinstance(each, str)]
    return lambda piece: any(map(contains, texts, repeat(piece)))


def _split_thinking(text: str, was_shown: _WasShown) -> tuple[str, str]:
    """Some servers drop the opening mark. A closing mark that the judge was shown may be a quotation."""
    text = text.strip()
    if text.startswith("{") or not ("<" in text or "[/" in text or "\u25c1" in text or text.startswith("[")):
        return "", text
    start, ends = _THINKING_STARTS.match(text), list(_THINKING_ENDS.finditer(text))
    if not ends and start:
        thinking, answer = text[start.end() :], ""
    elif not ends or (was_shown(ends[-1][0]) and not (start and len(ends) == 1)):
        thinking, answer = "", text
    else:
        thinking, answer = text[start.end() if start else 0 : ends[-1].start()], text[ends[-1].end() :]
    return _TOKEN.sub("", thinking).strip(), _TOKEN.sub("", answer).strip()


def _json_fields(text: str) -> _Fields | None:
    """None unless the whole text is a JSON object."""
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    value, end = _json_at(text, 0) if text.startswith("{") else (None, 0)
    return value if isinstance(value, tuple) and end == len(text) else None


def _json_at(text: str, start: int) -> tuple[object, int]:
    try:
        return _JSON.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None, start


def _json_verdict(fields: _Fields, was_shown: _WasShown) -> Verdict:
    match fields:
        # What the schema asks for, and so what nearly every object holds.
        case (("reasons", str()), ("verdict", str(verdict))) if not was_shown('"verdict"'):
            return named(verdict) or "INVALID"
    keys = {key for key, _ in fields if _VERDICT_KEY.fullmatch(key)}
    given = {named(value) if isinstance(value, str) else None for key, value in fields if key in keys}
    words = [value for key, value in fields if key not in keys and isinstance(value, str)]
    if "verdict" not in keys:
        # Beside a key such as "winner", one that is not known may hold the conclusion.
        given.update(filter(None, map(named, words)))
    for value in (value for key, value in fields if key in _LAST_WORD_KEYS):
        other = _json_verdict(value, was_shown) if isinstance(value, tuple) else named(str(value))
        given.update({other} - {None, "INVALID"})
    echoed = words and any(was_shown(f'"{key}"') for key in keys) and all(map(was_shown, words))
    return (keys and len(given) == 1 and not echoed and given.pop()) or "INVALID"


def _with_objects_as_marks(text: str, was_shown: _WasShown) -> str:
    """Puts its verdict in the place of each JSON object amid prose, so that one rule reads both."""
    done: list[str] = []
    for _ in range(_MOST_OBJECTS):
        if not (found := _OBJECT_START.search(text)):
            return "".join([*done, text])
        fields, end = _json_at(text, found.start())
        if not isinstance(fields, tuple):
            # In JSON that breaks off, an inner verdict could pass for the conclusion.
            return "".join([*done, text]) if done or found.start() else ""
        verdict = "INVALID" if was_shown(text[found.start() : end]) else _json_verdict(fields, was_shown)
        done += [text[: found.start()], f" [[{verdict}]]"]
        text = text[end:]
    return "".join([*done, text])


def _criterion_verdict(answer: str, name: str, was_shown: _WasShown, cut: bool) -> Verdict:
    given: set[Verdict | None] = {
        _json_verdict(value, was_shown) if isinstance(value, tuple) else read_verdict(str(value))
        for value in _criterion_values(answer, name)
    }
    if not given and not cut and (lines := _criterion_lines(answer, name)):
        last = lines[-1]
        quoted = last.start() >= QUOTED_CONTEXT and was_shown(
            answer[last.start() - QUOTED_CONTEXT : last.end()]
        )
        # Of the later text, the other criteria's reasons cannot take this verdict back unless they name it.
        *others, closing = _verdict_line().split(answer[last.end() :])[::2]
        about = [line for line in "\n".join(others).splitlines() if _corrects(line, name)]
        own = "\n".join([_section(answer, last)[-200:], f"[[{last[1]}]]", *about, closing])
        given = {None if quoted else conclusion(own, was_shown), *(named(f"[[{line[1]}]]") for line in lines)}
    return (len(given) == 1 and given.pop()) or "INVALID"


def _corrects(line: str, name: str) -> bool:
    return name.lower() in line.lower() and bool(_CORRECTION.search(line))


def _criterion_values(answer: str, name: str) -> list[object]:
    """What a JSON reply holds under this criterion. The criteria before a break in the JSON are still read."""
    start = None if "[[" in answer and _verdict_line().search(answer) else _OBJECT_START.search(answer)
    values, at = [], start.start() if start else len(answer)
    while key := _NEXT_KEY.match(answer, at):
        value, at = _json_at(answer, key.end())
        if key[1].lower() == name.lower() and value is not None:
            values.append(value)
    # Words after the object could take its verdicts back.
    closed = answer[at:].lstrip()
    return [] if closed.startswith("}") and closed.strip("}`\r\n ") else values


@lru_cache
def _verdict_line(name: str = r"[\w -]{1,60}?") -> re.Pattern[str]:
    return re.compile(
        rf"(?im)(?:^|(?<=\w\. ))[-*#\d. `]{{0,8}}{name}[*` ]{{0,3}}:[* ]{{0,4}}\[\[([^\]\n]{{1,8}})\]\][*`. \r]{{0,4}}$"
    )


def _criterion_lines(answer: str, name: str) -> list[re.Match[str]]:
    return list(_verdict_line(re.escape(name).replace("_", "[_ ]")).finditer(answer))


def _section(answer: str, line: re.Match[str]) -> str:
    """The reasons that end in this verdict line."""
    return _verdict_line().split(answer[: line.start()])[-1].strip()
