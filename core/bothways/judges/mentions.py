"""Finds each place where a text names a verdict. Every pattern is bounded, so the time is linear."""

import re
from typing import NamedTuple

from bothways.terms import Verdict

KEYS = ("verdict", "final_verdict", "winner", "choice", "better", "preference", "decision")

_SPELLINGS: dict[Verdict, tuple[str, ...]] = {
    "A": ("a", "a>b", "a>>b", "b<a", "b<<a"),
    "B": ("b", "b>a", "b>>a", "a<b", "a<<b"),
    "TIE": ("tie", "c", "a=b", "b=a", "draw", "equal"),
    "ABSTAIN": ("abstain",),
}
_VERDICT_OF = {spelling: verdict for verdict, spellings in _SPELLINGS.items() for spelling in spellings}
_DECORATION = re.compile(r"output|assistant|response|answer|[\s*_`\"'.()\[\]]")
_LONGEST_NAME = 40
_REACH = 120

_FORMS = {
    "brackets": re.compile(r"\[\[([^\[\]\n]{1,16})\]\]"),
    "json": re.compile(
        rf"[\"'](?:{'|'.join(KEYS)})[\"']\s{{0,9}}:\s{{0,9}}[\"']([\w ()<>=]{{1,16}})[\"']", re.I
    ),
    "line": re.compile(r"(?:verdict|winner)[*_]{0,2}:[*_\s]{1,6}([\w ()]{1,16})[*_. ]{0,4}\r?$", re.I | re.M),
    "words": re.compile(r"output (\([ab]\)|[ab])[*_]{0,2} is (?:\w{1,12}ly |much |the )?better", re.I),
}
# Searched for in the words before a mention.
_DECLARING = re.compile(r"\b(?:verdict|winner|final(?: answer| decision)?)\b[*_ ]*(?:is|:|\n)[^.\[]*\Z", re.I)
_CONCLUDING = re.compile(r"\b(?:therefore|overall|in conclusion|thus|hence),[*_ ]*\Z", re.I)
_DISMISSING = re.compile(
    r"(?:\b(?:than|over|not|nor|neither|cannot|whether|if|either)|n't)\b[^.,:;!?\n]*\Z", re.I
)
# Matched on the words after it.
_HEDGING = re.compile(
    r"[*_\"'` ]*(?:if|when|only if|or|in terms of|means|is (?:not|\w*\s?worse)|loses)\b|\?", re.I
)
_NOTHING = re.compile(r"[\s*_`.}#]*")


class Mention(NamedTuple):
    form: str
    verdict: Verdict
    text: str
    before: str
    # Announced as the verdict, as in "Final verdict: [[B]]".
    declared: bool
    # Named without being chosen, as in "better than [[B]]" or "[[A]] if A is better".
    dismissed: bool
    # On a line of its own.
    alone: bool
    opens: bool
    closes: bool

    @property
    def is_token(self) -> bool:
        return self.form != "words"


def named(text: str) -> Verdict | None:
    """The verdict that a short text is the name of, such as `b`, `Output (a)` or `[[A>B]]`."""
    return _VERDICT_OF.get(_DECORATION.sub("", text.lower())) if len(text) <= _LONGEST_NAME else None


def mentions(text: str) -> list[Mention]:
    """In the order of the text."""
    hits = [
        (match.start(), form, match, verdict)
        for form, pattern in _FORMS.items()
        for match in pattern.finditer(text)
        if (verdict := named(match[1]))
    ]
    return [_mention(*hit[1:]) for hit in sorted(hits, key=lambda hit: hit[0])]


def _mention(form: str, match: re.Match[str], verdict: Verdict) -> Mention:
    text, (start, end) = match.string, match.span()
    before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
    cue = _CONCLUDING if form == "words" else _DECLARING
    return Mention(
        form,
        verdict,
        match[0],
        before,
        declared=form in ("json", "line") or bool(cue.search(before)),
        dismissed=bool(_DISMISSING.search(before) or _HEDGING.match(after)),
        alone=bool(_NOTHING.fullmatch(before.rpartition("\n")[2] + after.partition("\n")[0])),
        opens=not before.strip("*_{ \n"),
        closes=bool(_NOTHING.fullmatch(text, end)),
    )
