"""Hides the names by which a judge could tell the variants apart."""

import re
from collections.abc import Iterable

MASK = "[model]"
# Latin letters only, since Chinese puts no space around a name. In JSON, a name may follow an escaped line break.
_START = r"(?:(?<![a-z0-9_\u00c0-\u024f])|(?<=\\[nrt]))"
_END = r"(?![a-z0-9_\u00c0-\u024f])"
_CODE = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]+`)", re.DOTALL)
# How a speaker starts to say who it is.
_INTRODUCTION = (
    r"I am|I['\u2019]m|I was|my name is|call me|my (?:creators?|developers?|makers?|model)|speaking (?:to|with)"
    r"|ich bin|ich wurde|ich heiße|je suis|j['\u2019]ai été|je m['\u2019]appelle|soy|me llamo|fui|sono|sou|ik ben"
    r"|\u044f|меня зовут|我是|我叫|作为|私は|저는"
)
# The words that may stand between that start and a name. Any other word ends the introduction.
_DESCRIPTION = (
    r"an?|the|and|is|are|at|of|by|from|on|['\u2019]s|not|just|only|actually|your|artificial|intelligence|large"
    r"|language|model|assistant|chatbot|helpful|virtual|called|named|made|created|developed|trained|built"
    r"|designed|based|powered|version|family|architecture|eine?|von|entwickelt|une?|modèle|modelo|modello|de|par"
    r"|por|da|door|créé|développé|creado|desarrollado|由|一个|一款|开发的|训练的|模型|助手|が開発した"
    r"|(?-i:[A-Z])[\w.-]{0,30}(?<!\.)|\d[\w.-]{0,30}(?<!\.)"
)
_GAP = r"[ ,*()\uff0c\u3001\u2014-]{0,4}+"


class Blinder:
    """Masks both variants' names in both outputs: masking one side alone would mark that side.

    A model's or provider's name is masked only where an output speaks of itself, since elsewhere it may be the
    answer. The names that the user lists as `everywhere` are masked in all prose. Code stays as it is.
    """

    def __init__(self, names: Iterable[str], everywhere: Iterable[str] = ()) -> None:
        self._everywhere = _spelt(everywhere)
        self._names = _spelt([*names, *self._everywhere])
        # Longest first, so that "gpt-4o-mini" is not left as "[model]-mini".
        name = f"(?:{'|'.join(map(re.escape, sorted(self._names, key=lambda name: (-len(name), name))))})"
        self._name = re.compile(f"{_START}{name}{_END}", re.IGNORECASE)
        self._of_itself = _self_reference(name) if self._names else self._name

    def mask_pair(self, baseline: str, candidate: str, shared: str) -> tuple[str, str, int]:
        """Both outputs, and how many names were masked in them."""
        if not self._names:
            return baseline, candidate, 0
        one, other = self.mask(baseline, shared), self.mask(candidate, shared)
        if one[0] == other[0] and baseline != candidate:
            # The name may be the answer.
            one, other = (self._mask(output, shared, everywhere=False) for output in (baseline, candidate))
        return one[0], other[0], one[1] + other[1]

    def mask(self, output: str, shared: str) -> tuple[str, int]:
        """The output, and how many names were masked in it. A name that `shared` mentions stays."""
        return self._mask(output, shared, everywhere=True)

    def _mask(self, output: str, shared: str, *, everywhere: bool) -> tuple[str, int]:
        lowered = output.lower()
        if not any(name in lowered for name in self._names):
            return output, 0
        hidden = self._names - _spelt(self._name.findall(shared))
        # The odd parts are code.
        parts = _CODE.split(output)
        parts[::2] = [
            self._of_itself.sub(lambda found: self._without(hidden, found[0]), part) for part in parts[::2]
        ]
        if everywhere and self._everywhere:
            parts[::2] = [self._without(hidden & self._everywhere, part) for part in parts[::2]]
        masked = "".join(parts)
        return masked, masked.count(MASK) - output.count(MASK)

    def _without(self, hidden: set[str], text: str) -> str:
        return self._name.sub(lambda found: MASK if found[0].lower() in hidden else found[0], text)


def _spelt(names: Iterable[str]) -> set[str]:
    return {name.strip().lower() for name in names} - {""}


def _self_reference(name: str) -> re.Pattern[str]:
    word = rf"(?>(?:{name}|{_DESCRIPTION})(?:(?<=[\u3040-\u9fff])|{_END}))"
    description = rf"(?:{_GAP}{word}){{1,20}}"
    forms = (
        rf"{_START}(?:{_INTRODUCTION})(?:(?<=[\u3040-\ud7af])|{_END}){description}",
        rf"{_START}as{_END}{description}(?=,? I{_END})",
        rf"(?:^|(?<=[.!,:] )|(?<=\")|(?<=\\n))(?:this is )?{name} (?:here|speaking)(?! (?:is|to){_END}){_END}",
        rf"(?:^|(?<=[.!,] ))this is {name}(?=[,.!])",
        # A speaker's label, and a signature.
        rf"\A(?:\[{name}\](?!\()|{name}(?: \([^)\n]{{0,40}}\))? (?:answers|says|replies):)",
        rf"(?:(?<=[.!?] )[\u2014\u2013-]{{1,2}}|\n(?:\u2014|--)|(?:regards|sincerely|best),\n) ?{name}\Z",
        rf"{_START}(?:generated|written|answered) by {name}(?=[.)\]*_]*\Z)",
    )
    return re.compile("|".join(forms), re.IGNORECASE | re.MULTILINE)
