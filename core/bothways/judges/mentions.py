"""Finds each place where a text names a verdict. Every pattern is bounded, so the time is linear."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from bothways.terms import Verdict

KEYS = ("verdict", "final_verdict", "winner", "choice", "better", "preference", "decision")
# A reply that names more verdicts than this is looping.
_MAX_MENTIONS = 1000

_SPELLINGS: dict[Verdict, tuple[str, ...]] = {
    "A": ("a", "a>b", "a>>b", "b<a", "b<<a"),
    "B": ("b", "b>a", "b>>a", "a<b", "a<<b"),
    "TIE": ("tie", "a=b", "b=a"),
    "ABSTAIN": ("abstain",),
}
_VERDICT_OF = {spelling: verdict for verdict, spellings in _SPELLINGS.items() for spelling in spellings}
_DECORATION = re.compile(r"output|assistant|response|[\s*_`\"'.()\[\]]")
_LONGEST_NAME = 40
_REACH = 120

_FORMS = {
    "brackets": re.compile(r"(\[\[[^\[\]\n]{1,16}\]\])"),
    "json": re.compile(
        rf"(?i)[\"'](?:{'|'.join(KEYS)})[\"']\s{{0,9}}:\s{{0,9}}[\"']([\w ()<>=]{{1,16}})[\"']"
    ),
    "line": re.compile(r"(?im)(?:verdict|winner)[*_]{0,2}:[*_\s]{1,6}([\w ()]{1,16})(?=[*_. ]{0,4}\r?$)"),
    "words": re.compile(r"(?i)output (\([ab]\)|[ab])[*_]{0,2} is (?:\w{1,12}ly |much |the )?better"),
    "name": re.compile(
        r"\A\**(Output \([ab]\))(?=[*. ]*\r?\n(?!.{0,4000}^\W*Output \([ab]\)\W*$))", re.S | re.M
    ),
}
_FENCE = re.compile(r"```(?:\w{0,12}\s{0,9}(\{))?")

# Searched for in the words before a mention.
_DECLARING = re.compile(
    r"(?i)\b(?:verdict|winner|final(?: answer| decision)?)[*_ ]*(?:is\b|:|\n)[\s*_:]*+[^.\n]*+\s*\Z"
)
_CONCLUDING = re.compile(r"(?i)\b(?:therefore|overall|in conclusion|thus|hence),[*_ ]*\Z")
_BEATING = re.compile(
    r"(?i)(?:^|[.,:;\n])(?:(?!\b(?:not?|never|hardly)\b|n't)[^.,:;\n])*"
    r"\b(?:better|more (?:correct|accurate|helpful))\b[^.,:;\n]*\bthan\b[^.,:;\n]*+\Z|\bnot[*_ ]*\Z"
)
_DOUBTING = re.compile(r"(?i)(?:\b(?:than|not|nor|neither|cannot|whether|if|either)|n't)\b[^.,:;!?\n]*\Z")
# Matched on the words after it.
_HEDGING = re.compile(
    r"(?i)[*_\"'` ]*(?:\?|(?:if|when|only|or|means|loses|fails|isn't"
    r"|is (?:not?|less|(?:\w+ )?(?:worse|wrong|incorrect)))\b)"
)
# A sentence that goes on about the mention, as in "[[A]] contains an error", without saying that it wins.
_DESCRIBING = re.compile(
    r"[*_]*+(?: assistant| response| output)?+ (?!(?:because|as|since|for|due|given|based|over|here|overall|wins)\b"
    r"|(?:is|was|should|seems|appears|gives|shows|provide[sd]|demonstrate[sd]|performs|performed)"
    r"(?: (?:to|be|an?|the|my|much|(?!hardly|rarely|only|barely)\w+ly)){0,5} "
    r"(?:better|best|right|correct|superior|preferred|winner|verdict|choice|deeper"
    r"|more (?:accurate|helpful|detailed|complete|comprehensive))\b)[a-z]"
)
_UNQUALIFIED = re.compile(
    r"(?i)[*_]*(?: (?:one|output|choice|overall))?(?:[.!\r\n]|$|,? (?:because|than|as|since|for \w+ reasons)\b)"
)
_NOTHING = re.compile(r"[\s*_`.}#]*")


class Mention(NamedTuple):
    form: str
    verdict: Verdict
    text: str
    before: str
    # Announced as the verdict, as in "Final verdict: [[B]]", or on a line of its own.
    declared: bool
    # Named as the loser, as in "better than [[B]]" or "not [[B]]".
    beaten: bool
    # Named without being chosen, as in "[[A]] if A is better".
    hedged: bool
    opens: bool
    closes: bool

    @property
    def in_prose(self) -> bool:
        return self.form == "words"


def named(text: str) -> Verdict | None:
    """The verdict that a short text is the name of, such as `b`, `Output (a)` or `[[A>B]]`."""
    if len(text) > _LONGEST_NAME:
        return None
    name = _DECORATION.sub("", text.lower())
    return "TIE" if name == "c" and "[" in text else _VERDICT_OF.get(name)


def verdicts_in(text: str, forms: Iterable[str]) -> set[tuple[str, Verdict | None]]:
    return {(form, named(name)) for form in forms for name in set(_FORMS[form].findall(text))}


def mentions(text: str) -> list[Mention]:
    """In the order of the text, without those that are program code."""
    hits = list(islice(_hits(text), _MAX_MENTIONS + 1))
    if len(hits) > _MAX_MENTIONS:
        return []
    fences = list(_FENCE.finditer(text))
    hits.sort(key=lambda hit: hit[1].start())
    return [_mention(*hit) for hit in hits if not _is_code(hit[1], fences)]


def _hits(text: str) -> Iterator[tuple[str, re.Match[str], Verdict]]:
    for form, pattern in _FORMS.items():
        for match in pattern.finditer(text):
            if verdict := named(match[1]):
                yield form, match, verdict


def _around(match: re.Match[str]) -> tuple[str, str]:
    start, end = match.span()
    return match.string[max(0, start - _REACH) : start], match.string[end : end + _REACH]


def _is_alone(before: str, after: str) -> bool:
    return bool(_NOTHING.fullmatch(before.rpartition("\n")[2] + after.partition("\n")[0]))


def _is_code(match: re.Match[str], fences: list[re.Match[str]]) -> bool:
    """Such as `table[["a"]]`, or anything amid a fenced block that is not JSON."""
    before, after = _around(match)
    if _is_alone(before, after) or _DECLARING.search(before):
        return False
    passed = bisect(fences, match.start(), key=re.Match.start)
    fenced = passed % 2 == 1 and not fences[passed - 1][1]
    return fenced or bool(re.fullmatch(r"\[\[(?:[abc]|[\"'].*)\]\]", match[0]))


def _mention(form: str, match: re.Match[str], verdict: Verdict) -> Mention:
    before, after = _around(match)
    if form == "words":
        declared, hedged = bool(_CONCLUDING.search(before)), not _UNQUALIFIED.match(after)
    else:
        declared = form != "brackets" or _is_alone(before, after) or bool(_DECLARING.search(before))
        hedged = bool(_HEDGING.match(after) or (not declared and _DESCRIBING.match(after)))
    return Mention(
        form,
        verdict,
        match[0],
        before,
        declared=declared,
        beaten=bool(_BEATING.search(before)),
        hedged=hedged or bool(_DOUBTING.search(before)),
        opens=not before.strip("*_{ \n"),
        closes=bool(_NOTHING.fullmatch(match.string, match.end())),
    )
