"""Finds the verdict with which a reply in prose concludes.

A verdict counts only where the words around it are known to leave it standing. Words that are not
understood may hold another conclusion, so they make the reply INVALID. The time is linear.
"""
# ruff: noqa: RUF001 (the patterns hold other scripts on purpose)

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from bothways.model import Verdict

# A reply that names more verdicts than this is looping.
_MOST_MENTIONS = 200
_LONGEST_NAME = 40
# How many characters on each side of a mention are read as its sentence.
_REACH = 300
# So many characters before a mention, if the judge was shown them too, make it a quotation.
QUOTED_CONTEXT = 24

_SPELLINGS: dict[Verdict, str] = {
    "A": "a a>b a>>b b<a b<<a",
    "B": "b b>a b>>a a<b a<<b",
    "TIE": "tie atie a=b b=a",
    "ABSTAIN": "abstain",
}
_VERDICT_OF = {word: verdict for verdict, words in _SPELLINGS.items() for word in words.split()}
_DECORATION = re.compile(r"output|assistant|response|[\s*_`\"'.()\[\]]")

_MENTION = re.compile(
    r"(?=[\[VvWwOo])(?<![A-Za-z0-9)])(?:(?P<mark>\[\[[^\[\]\n]{1,16}\]\]|\[[AB][<>=]{1,2}[AB]\])"
    r"|(?i:verdict|winner)(?:[*_ ]{0,3}[:>\r\n]| is)[*_\s]{0,9}"
    r"(?P<labelled>(?i:(?:\w{6,9} )?[(\[]?[abc][)\]]?|(?:a )?tie|abstain))(?=[*_ ]{0,3}(?:[.<\r\n]|$))"
    r"|(?P<words>[Oo]utput (?:\([ab]\)|[AB]))(?=[*_]{0,2} is (?:\w{1,12}ly |much |the )?better)"
    r"|\A(?P<heading>Output \([ab]\))(?=[*. ]{0,4}\r?\n))"
)
_SENTENCE_END = re.compile(r"(?<!\b[a-z])[.!?][*_\"')]{0,3}\s|[\n。！？।]")
_MARKUP = re.compile(r"[*_#]|```\w*|</?[a-z]{3,20}>")

# These patterns are searched for in the sentence before a mention.
_QUOTING = re.compile(
    r"(?i)\b(?:says|said|contains|includes|ends (?:with|in)|states|reads|writes|wrote|claims|quotes)\b"
    r"|(?:^|[\s:(])[\"'`“‘«„「][^\"'`”’»」]*$|^>"
)
_SUPPOSING = re.compile(
    r"(?i)\b(?:e\.g|such as|like|instance|format\w?|if|unless|whether|either|could|might|maybe|perhaps|had"
    r"|w(?:ould|ill)(?! be| choose| go with| pick)|at first|initial\w*|lean\w*|loser|worse|weaker|rejected|eliminated"
    r"|runner|(?:incorrect|wrong) (?:one|output)|e[xj][ae]mpl\w*|esempio|beispiel|z\. ?b|perdant)\b"
    r"|пример|формат|例|格式|形式|较差|예시|예를|예:|형식"
)
_DENYING = re.compile(r"(?i)(?:\b(?:not?|nor|neither|never|cannot|than|or|over)|n't)\b[^,;:]*$")
# A clause of reasons that leads up to the verdict, in which such words are about the outputs.
_LEADING_REASONS = re.compile(r"(?i)^(?:as|because|since)\b.*,(?= (?:my|the) (?:final )?verdict)")
_IN_PASSING = re.compile(
    r"(?i)\W*(?:(?:on|for|in terms of|regarding|as for|when)\b|(?!decision|verdict).*[\w:]$)"
)
_SAID_BETTER = re.compile(r"\b([AB]) is (?:\w+ )?better:$")
_FINAL = re.compile(
    r"(?i)\b(?:final|overall|therefore|thus|hence|in conclusion|considering the evaluation)\b"
)
_ANNOUNCING = re.compile(
    r"(?i)\b(?:verdict|winner|decision|here|again|\w*urteil|vere?dicto|verdetto|veredito|вердикт)(?: \w+|\b.*:)?$"
    r"|^(?:answer|conclusi[oó]n|r[eé]sult(?:at|ado)?|better \w+|fazit|ergebnis|итог|karar) ?:$"
    r"|(?:判[定决断]|[结結][论論]|판[정결]|결론)(?:\w|\w{0,4} ?[:：])?$"
    r"|\b(?:I (?:will |would )?(?:choose|pick|prefer|go with)|(?:final answer|choice) is"
    r"|conclude that|so,?|as a result,|better:"
    r"|(?:based on|due to|for these) .*[,:]|tie\b.*:|better (?:[\w' ]{1,70} )?(?:is|provided by|belongs to))$"
)
# These patterns are matched on what follows a mention.
_WINNING = re.compile(
    r"(?:(?::| -)? (?:for )?(?i:assistant|response|output)(?: [AB])?)? (?:wins|should be the verdict"
    r"|(?:is|was|seems|appears|gives|provide[sd]|perform(?:s|ed))(?: (?:to|be|an?|the|much|(?!hard|rare|on|bare)\w+ly)){0,4}"
    r" (?:better|best|winner|more (?:correct|accurate|helpful|detailed|complete|comprehensive)))"
    r"(?: (?:one|output|choice|answer|response|assistant|overall))?"
)
_ENDING = re.compile(
    r"[ `\"]*(?:[.!\r\n。]|$|입니다|です)|[ ,]*(?:because|as|since|than|not|for a tie|for \w+ reasons)\b"
)
_AT_THE_TASK = re.compile(r" (?:(?:in|at) (?:answering|providing|following|this case)|to the|and helpful)\b")
# These patterns are searched for in each sentence after the verdict.
_RETRACTING = re.compile(
    r"(?i)^\W*(?:but|yet|still|no|although|though)\b|\b(?:I|my|we|^th(?:at|is) was|ignore|actually"
    r"|wait|oops|hmm+|scratch|sorry|correction|meant|reflection"
    r"|(?:up)?on review|be the opposite|^th(?:at|is) is (?:wrong|not)"
    r"|reconsider\w*|after all|on balance|latter|former|the other(?! hand)|the (?:first|second) (?:one|is|output"
    r"|answer|response))\b"
)
_SLOT = re.compile(r"\(([ab])\)|(?<![\w'/])(B|(?<=[a-z] )A|A(?! (?!is|was|has|does|wins)[a-z]))(?![\w/])")
_IN_QUOTES = re.compile(r'(?<= )"[^"]{9,300}(?:"|$)')
_COMPARING = re.compile(r"\b(?:than|(?<!better )as|not|unlike|while|whereas) (?:\w+ )?\W*$")
_REFERRING = re.compile(r"\W*(?:It|This)\b")
_CHOOSING = re.compile(
    r"(?i)(?<!not )\b(?:better|best|wins?|winner|prefer\w*|superior|stronger|verdict|edge|tie|equal)\b"
    r"|^(?:however|nevertheless),? the\b|\bthe (?:only (?:one|correct)|(?:correct|right) one|one (?:with|that|to))\b"
)
_FAULTING = re.compile(
    r"(?i)n't\b|\b(?:not|no(?! errors| mistakes)|less|too|only|lacks?|fails?|misses|worse|wrong"
    r"|(?<!no )(?:mistakes?|errors?)|irrelevant"
    r"|in(?:correct|accurate|complete)\w*)\b"
)
_ENGLISH = re.compile(r"(?i)\b(?:the|are|it|and|that|this|both|does|than|with|not|is better|explanation)\b")


class _Mention(NamedTuple):
    form: str
    verdict: Verdict
    # Where its sentence begins, and where the mention ends.
    start: int
    end: int
    # Its sentence up to the mention, and the words after it, without markup.
    lead: str
    after: str
    begins_line: bool
    quoted: bool


def named(text: str) -> Verdict | None:
    """The verdict that a short text is the name of, such as `b`, `Output (a)` or `[[A>B]]`."""
    return _named(text) if len(text) <= _LONGEST_NAME else None


@lru_cache(maxsize=256)
def _named(text: str) -> Verdict | None:
    name = _DECORATION.sub("", text.lower())
    return "TIE" if name == "c" and "[" in text else _VERDICT_OF.get(name)


def conclusion(text: str, was_shown: Callable[[str], bool], *, cut: bool = False) -> Verdict:
    """The last verdict that the text declares, provided that nothing after it could take it back."""
    matches = list(islice(_MENTION.finditer(text), _MOST_MENTIONS + 1))
    mentions = [mention for match in matches if (mention := _mention(match, was_shown))]
    declared = list(filter(_is_declared, mentions))
    if not declared or len(matches) > _MOST_MENTIONS:
        return "INVALID"
    last = declared[-1]
    rest = text[last.end :]
    for each in reversed(mentions):
        if each.quoted and each.start >= last.end:
            rest = rest[: each.start - last.end] + rest[each.end - last.end :]
    sentences = [words for words in map(_plain, _SENTENCE_END.split(rest)) if _has_words(words)]
    rival = next((each for each in reversed(declared) if each.verdict != last.verdict), None)
    opens = not rival and not _has_words(text[: declared[0].start])
    outranked = rival and "final" in rival.lead.lower() and "final" not in last.lead.lower()
    final = bool(_FINAL.search(last.lead)) and not outranked
    # A change of mind is announced. A closing mark needs no announcement against verdicts given in words.
    closing_mark = last.form == "mark" and last.lead.lower() in ("", "verdict:") and not sentences
    overrides = final or (closing_mark and rival and rival.form != "mark")
    # "Output A is better" is also how a judge weighs one point among several.
    in_passing = last.form == "words" and len(sentences) > 1 and not (opens or final)
    if (cut and not opens) or (rival and not overrides) or in_passing:
        return "INVALID"
    same_sentence = _has_words(_SENTENCE_END.split(rest, maxsplit=1)[0])
    return last.verdict if _only_explain(sentences, last.verdict, same_sentence=same_sentence) else "INVALID"


def _plain(text: str) -> str:
    return _MARKUP.sub("", text)


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _mention(match: re.Match[str], was_shown: Callable[[str], bool]) -> _Mention | None:
    text, form = match.string, str(match.lastgroup)
    if not (verdict := named(match[form])):
        return None
    start, end = match.span(form)
    before = text[max(0, start - _REACH) : start]
    # A line that ends in a colon introduces the line after it.
    introduction = before.rstrip("*_`\r\n ")
    introduced = introduction.endswith((":", "："))
    sentence = _SENTENCE_END.split(introduction if introduced else before)[-1]
    lead = _LEADING_REASONS.sub("", _plain(sentence).strip()).strip()
    quoted = was_shown(match[0]) and bool(
        _QUOTING.search(lead)
        or (introduced and not _ANNOUNCING.search(lead))
        or (start >= QUOTED_CONTEXT and was_shown(text[start - QUOTED_CONTEXT : end]))
    )
    begins_line = not _has_words(before.rpartition("\n")[2])
    after = _plain(text[end : end + _REACH])
    return _Mention(form, verdict, text.rfind(sentence, 0, start), end, lead, after, begins_line, quoted)


def _is_declared(mention: _Mention) -> bool:
    lead, after = mention.lead, mention.after
    if mention.quoted or _SUPPOSING.search(lead) or _DENYING.search(lead):
        return False
    if (said := _SAID_BETTER.search(lead)) and said[1] != mention.verdict:
        return False
    if mention.form == "words" and lead and not _FINAL.search(lead) and _IN_PASSING.match(lead):
        return False
    if wins := _WINNING.match(after):
        return bool(_ENDING.match(after, wins.end()) or _AT_THE_TASK.match(after, wins.end()))
    introduced = lead.endswith((",", ":")) and _FINAL.search(lead)
    announced = mention.begins_line or not lead or introduced or _ANNOUNCING.search(lead)
    return bool(announced and _ENDING.match(after))


def _only_explain(sentences: list[str], verdict: Verdict, *, same_sentence: bool) -> bool:
    """Whether the sentences after a verdict only give reasons for it.

    They may speak of the other output, if they never prefer it and go on to find fault with it.
    """
    about_other = owes_fault = False
    for number, sentence in enumerate(_IN_QUOTES.sub("", each) for each in sentences):
        continues = same_sentence and number == 0
        if _RETRACTING.search(sentence) or not (continues or _ENGLISH.search(sentence)):
            return False
        if slot := _SLOT.search(sentence):
            about_other = owes_fault = str(slot[slot.lastindex or 0]).upper() != verdict
            if _COMPARING.search(sentence[: slot.start()][-_REACH:]):
                about_other = owes_fault = not about_other
        about_chosen = not about_other and (slot or continues or _REFERRING.match(sentence))
        if _CHOOSING.search(sentence) and not about_chosen:
            return False
        about_it = _SLOT.split(sentence[slot.end() if slot else 0 :])[0]
        owes_fault = owes_fault and not (_FAULTING.search(about_it) or "oth " in sentence)
    return not owes_fault
