"""Reads the verdict and the reasons out of a judge's reply. docs/judges.md states the rules."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import dropwhile
from typing import TYPE_CHECKING, NamedTuple

from bothways.judges.mentions import KEYS, Mention, mentions, named, verdicts_in
from bothways.terms import Verdict

if TYPE_CHECKING:
    from bothways.judges.base import Presentation

_Fields = list[tuple[str, object]]

_REASON_KEYS = ("reasons", "reasoning", "reason", "why", "explanation", "rationale")
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_CLOSING_LINE = re.compile(r"\n[*_ ]{0,4}\[\[[^\]\n]{1,8}\]\][*_. ]{0,4}\Z")
# The words before a quotation: a verb of saying, an opening quote, a quoted line or a fence.
_QUOTING = re.compile(
    r"(?:\b(?:says|said|contains|includes|ends (?:with|in)|states|reads|writes|wrote|claims|quotes)\b[^.]*"
    r"|(?:^|[\s:(])[\"'`\u201c\u2018][^\"'`\u201d\u2019\n]*|(?:^|\n)>[^\n]*|```\w*\s*)\Z"
)
# So many characters before a mention, if the judge was shown them too, make it a quotation.
_CONTEXT = 24
# Keeps repeated keys, of which a dict would keep the last.
_JSON = json.JSONDecoder(object_pairs_hook=tuple, strict=False)


class _Shown(NamedTuple):
    """The texts that a reply may quote."""

    texts: tuple[str, ...] = ()

    def holds(self, text: str) -> bool:
        return any(text in each for each in self.texts)

    def planted(self, forms: Iterable[str]) -> set[tuple[str, Verdict | None]]:
        return {each for text in self.texts for each in verdicts_in(text, forms)}


def read_verdict(text: str, presentation: "Presentation | None" = None, *, cut: bool = False) -> Verdict:
    """`cut` says that the reply hit a token limit, so that its conclusion may be missing."""
    shown = _Shown(tuple(filter(None, presentation or ())))
    answer = _after_thinking(text, shown)
    if verdict := named(answer) or _json_verdict(_json_fields(answer), shown):
        return verdict
    found = mentions(answer)
    if not found or (cut and not found[0].opens):
        return "INVALID"
    planted = shown.planted({each.form for each in found})
    if any((each.form, each.verdict) in planted for each in found):
        found = [] if shown.holds(answer) else _own(found, planted, shown)
    return _agreed(found)


def reasons(text: str) -> str:
    """The judge's reasons, without its thinking, its JSON or its closing verdict line."""
    answer = _after_thinking(text, _Shown()) or text.strip()
    fields = dict(_json_fields(answer))
    given = next((fields[key] for key in _REASON_KEYS if key in fields), None)
    if isinstance(given, list):
        given = " ".join(map(str, given))
    if isinstance(given, str):
        # JSON can spell half a character, which no file or platform takes.
        return given.encode(errors="replace").decode().strip()
    return _CLOSING_LINE.sub("", answer).strip()


def _after_thinking(text: str, shown: _Shown) -> str:
    """Some servers drop the opening tag. A closing tag that the judge was shown may be a quotation."""
    text = text.strip()
    opened = text.startswith(("<think>", "<thinking>"))
    end = next((tag for tag in ("</think>", "</thinking>") if tag in text), None)
    if end is None or text.startswith("{"):
        return "" if opened else text
    if shown.holds(end) and not (opened and text.count(end) == 1):
        return text
    return text.rpartition(end)[2].strip()


def _json_fields(text: str) -> _Fields:
    fenced = _FENCED.fullmatch(text)
    with suppress(ValueError, RecursionError):
        if isinstance(value := _JSON.decode(fenced[1] if fenced else text), tuple):
            return [(key.lower(), each) for key, each in value]
    return []


def _json_verdict(fields: _Fields, shown: _Shown) -> Verdict | None:
    given = {named(value) if isinstance(value, str) else None for key, value in fields if key in KEYS}
    if not given:
        return None
    verdict = given.pop() if len(given) == 1 else None
    words = [value for key, value in fields if key not in KEYS and isinstance(value, str)]
    echoed = words and all(map(shown.holds, words)) and ("json", verdict) in shown.planted(["json"])
    return verdict if verdict and not echoed else "INVALID"


def _agreed(found: list[Mention]) -> Verdict:
    """A declared verdict overrides what was weighed before it. Any other conflict is INVALID."""
    standing = [each for each in found if not each.beaten and not (each.in_prose and each.hedged)]
    if any(not each.in_prose for each in standing):
        standing = [each for each in standing if each.declared or not each.in_prose]
    final = list(dropwhile(lambda each: not each.declared, standing)) or standing
    if len({each.verdict for each in final}) != 1 or all(each.hedged for each in final):
        return "INVALID"
    return final[0].verdict


def _own(found: list[Mention], planted: set[tuple[str, Verdict | None]], shown: _Shown) -> list[Mention]:
    """The mentions that are no quotations, provided that one of them is surely the judge's conclusion."""

    def suspect(mention: Mention) -> bool:
        return (mention.form, mention.verdict) in planted

    own = [each for each in found if not (suspect(each) and _is_quoted(each, shown))]
    declared = [each for each in own if each.declared]
    if any(not suspect(each) or (each.form != "json" and (each.opens or each.closes)) for each in declared):
        return own
    return own if own and own[-1].closes and not any(map(suspect, own)) else []


def _is_quoted(mention: Mention, shown: _Shown) -> bool:
    lead = mention.before[-_CONTEXT:]
    return bool(_QUOTING.search(mention.before)) or (
        len(lead) == _CONTEXT and shown.holds(lead + mention.text)
    )
