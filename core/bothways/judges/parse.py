"""Reads the verdict and the reasons out of a judge's reply. docs/judges.md states the rules."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import orjson

from bothways.judges.mentions import KEYS, Mention, mentions, named
from bothways.terms import Verdict

if TYPE_CHECKING:
    from bothways.judges.base import Presentation

_REASON_KEYS = ("reasons", "reasoning", "reason", "why", "explanation", "rationale")
_THINKING_ENDS = ("</think>", "</thinking>")
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_CLOSING_LINE = re.compile(r"\n[*_ ]*\[\[[^\]\n]{1,8}\]\][*_. ]*\Z")
_QUOTES = "\"'`\u201c\u201d\u2018\u2019"
# Characters beside a mention that, if the judge was shown them too, make it a quotation.
_CONTEXT = 24


class _Shown(NamedTuple):
    """The texts that a reply may quote."""

    texts: tuple[str, ...]

    def holds(self, text: str) -> bool:
        return any(text in each for each in self.texts)

    def verdicts(self) -> set[tuple[str, Verdict]]:
        return {(each.form, each.verdict) for text in self.texts for each in mentions(text)}


def read_verdict(text: str, presentation: "Presentation | None" = None, *, cut: bool = False) -> Verdict:
    """`cut` says that the reply hit a token limit, so its conclusion may be missing."""
    shown = _Shown(tuple(filter(None, presentation or ())))
    answer = _after_thinking(text, shown)
    if verdict := named(answer):
        return verdict
    if (fields := _json_object(answer)) and (verdict := _json_verdict(fields)):
        echoed = len(fields) > 1 and any(shown.holds(form) for form in _spellings(answer, fields))
        return "INVALID" if echoed else verdict
    found = mentions(answer)
    if not found or (cut and not found[0].opens):
        return "INVALID"
    planted = shown.verdicts()
    if any((each.form, each.verdict) in planted for each in found):
        return _despite_planted(found, planted, shown)
    return _agreed(found)


def reasons(text: str) -> str:
    """The judge's reasons, without its thinking, its JSON or its closing verdict line."""
    answer = _after_thinking(text, _Shown(())) or text.strip()
    fields = {key.lower(): value for key, value in _json_object(answer).items()}
    given = next((fields[key] for key in _REASON_KEYS if key in fields), None)
    if isinstance(given, list):
        return " ".join(map(str, given))
    return (given if isinstance(given, str) else _CLOSING_LINE.sub("", answer)).strip()


def _after_thinking(text: str, shown: _Shown) -> str:
    """Some servers drop the opening tag. A closing tag that the judge was shown may be a quotation."""
    text = text.strip()
    opened = text.startswith(("<think>", "<thinking>"))
    for end in _THINKING_ENDS:
        if end in text and not text.startswith("{"):
            if not shown.holds(end) or (opened and text.count(end) == 1):
                return text.rpartition(end)[2].strip()
            return text
    return "" if opened else text


def _json_object(text: str) -> dict[str, object]:
    fenced = _FENCED.fullmatch(text)
    with suppress(orjson.JSONDecodeError):
        if isinstance(value := orjson.loads(fenced[1] if fenced else text), dict):
            return value
    return {}


def _json_verdict(fields: dict[str, object]) -> Verdict | None:
    given = {
        named(value) if isinstance(value, str) else None
        for key, value in fields.items()
        if key.lower() in KEYS
    }
    if not given:
        return None
    return (given.pop() if len(given) == 1 else None) or "INVALID"


def _spellings(answer: str, fields: dict[str, object]) -> Iterator[str]:
    yield answer
    yield orjson.dumps(fields, option=orjson.OPT_INDENT_2).decode()


def _agreed(found: list[Mention]) -> Verdict:
    """The one verdict of the firmest mentions. Their place in the reply settles nothing."""
    meant = [each for each in found if not each.dismissed]
    for firmest in (
        [each for each in meant if each.declared],
        [each for each in meant if each.is_token],
        meant,
    ):
        if verdicts := {each.verdict for each in firmest}:
            return verdicts.pop() if len(verdicts) == 1 else "INVALID"
    return "INVALID"


def _despite_planted(found: list[Mention], planted: set[tuple[str, Verdict]], shown: _Shown) -> Verdict:
    """Where the reply names a verdict that a shown text holds too, only its own closing words count."""
    last = found[-1]
    suspect = [each for each in found if (each.form, each.verdict) in planted]
    if not last.closes or (last in suspect and not _is_own(last, shown)):
        return "INVALID"
    own = [each for each in found if (each.form, each.verdict) not in planted]
    return last.verdict if _agreed([*own, last._replace(declared=False)]) == last.verdict else "INVALID"


def _is_own(mention: Mention, shown: _Shown) -> bool:
    lead = mention.before[-_CONTEXT:]
    if lead.rstrip().endswith(tuple(_QUOTES + ">")) and mention.form != "json":
        return False
    if len(lead) == _CONTEXT and shown.holds(lead + mention.text):
        return False
    return mention.declared or mention.alone
