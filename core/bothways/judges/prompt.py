"""What a language model is told about a presentation."""

from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson
from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bothways.errors import InputError
from bothways.judges.base import Messages, Presentation
from bothways.judges.questions import CONTEXTS, contexts_for, criteria_of, needs_context
from bothways.judges.settings import JudgeSettings
from bothways.limits import MAX_TEXT_CHARACTERS

DEFAULT_TEMPLATE = Path(__file__).with_name("prompt.jinja")
_EXTENDED_TEMPLATE = Path(__file__).with_name("prompt_extended.jinja")
VARIABLES = ("task", "a", "b", "reference", *CONTEXTS, "rubric", "criteria", "code", "structured")

_CODE_LENGTH = 8
_CRITERIA_LOOP = "{% for name, text in criteria.items() %}{{ name }}: {{ text }} {% endfor %}"


def _object_of(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


# The reasons come first, so that the verdict can follow from them.
_ANSWER_SCHEMA = _object_of(
    {"reasons": {"type": "string"}, "verdict": {"type": "string", "enum": ["A", "B", "TIE", "ABSTAIN"]}}
)


class _Template:
    """What it sets as `system` is the system message."""

    def __init__(self, path: Path) -> None:
        self.name = f"The template {path}"
        self.source = _read(path, "template")
        jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        # Among them is lipsum, whose random text would differ between the two orders.
        jinja.globals.clear()
        try:
            tree = jinja.parse(self.source)
            variables = meta.find_undeclared_variables(tree)
            self._compiled = jinja.from_string(tree)
        except TemplateSyntaxError as error:
            raise InputError(f"{path}, line {error.lineno}: {error.message} Write it in Jinja.") from None
        if unknown := variables - set(VARIABLES):
            raise InputError(
                f"{self.name} uses {', '.join(sorted(unknown))}. Use only these variables: {', '.join(VARIABLES)}."
            )
        self.contexts = variables & set(CONTEXTS)

    def render(self, values: dict[str, object]) -> Messages:
        try:
            rendered = self._compiled.make_module(values, shared=True)
        except Exception as error:
            raise InputError(f"{self.name} failed: {error}. Correct it.") from None
        return Messages(str(getattr(rendered, "system", "")).strip(), str(rendered))


class Prompt:
    """The default template or the user's own, with the rubric and the criteria."""

    def __init__(self, settings: JudgeSettings) -> None:
        self.criteria = criteria_of(settings)
        self.structured = settings.template is None if settings.structured is None else settings.structured
        self.schema = (
            _object_of(dict.fromkeys(self.criteria, _ANSWER_SCHEMA)) if self.criteria else _ANSWER_SCHEMA
        )
        self._rubric = _rubric(settings)
        self._is_own = settings.template is not None
        self._template = _Template(
            settings.template or (_EXTENDED_TEMPLATE if self.criteria else DEFAULT_TEMPLATE)
        )
        decisive = [self._template.source, self._rubric, self.structured, *self.criteria.items()]
        self.digest = sha256(orjson.dumps(decisive)).hexdigest()[:16]
        self._last_code: tuple[tuple[str, ...], str] = (), ""
        self._outline = cache(self._outline_for)
        if self._is_own:
            self._check()

    def render(self, presentation: Presentation) -> Messages:
        code = self._code(presentation)
        if self._is_own:
            return self._filled(presentation, code)
        system, outline = self._outline(*map(bool, presentation))
        return Messages(system, outline.format(*presentation, code))

    def _code(self, presentation: Presentation) -> str:
        """An ending for tags that none of the texts holds, the same in both orders."""
        task, a, b, reference, *contexts = presentation
        parts = (task, reference or "", *sorted((a, b)), *sorted(filter(None, contexts)))
        # A pair's two orders follow each other, and comparing is quicker than hashing for a cache.
        last_parts, code = self._last_code
        if parts != last_parts:
            self._last_code = parts, (code := _code_for(parts))
        return code

    def _outline_for(self, *given: bool) -> Messages:
        """Our templates only ask which texts there are, so they need to run once for each such shape."""
        places = (f"{{{place}}}" if is_given else "" for place, is_given in enumerate(given))
        return self._filled(Presentation(*places), f"{{{len(given)}}}")

    def _filled(self, presentation: Presentation, code: str) -> Messages:
        template = self._with_context if any(presentation.contexts) else self._template
        values: dict[str, object] = {
            "task": presentation.task,
            "a": presentation.a,
            "b": presentation.b,
            "reference": presentation.reference or "",
            "rubric": self._rubric,
            "criteria": self.criteria,
            "code": code,
            "structured": self.structured,
        }
        if template.contexts:
            contexts = contexts_for(template.contexts, "your template", *presentation.contexts)
            values |= {name: text or "" for name, text in contexts.items()}
        return template.render(values)

    @cached_property
    def _with_context(self) -> _Template:
        return self._template if self._is_own or self.criteria else _Template(_EXTENDED_TEMPLATE)

    def _check(self) -> None:
        """With outputs of the greatest length, to catch a template that would cut them."""
        a, b = (f"The {slot}\noutput".ljust(MAX_TEXT_CHARACTERS, ".") for slot in ("first", "second"))
        for probe in (Presentation("Task", a, b), Presentation("Task", "An output", "Another", "Reference")):
            wanted = [("a", probe.a), ("b", probe.b), ("rubric", self._rubric)]
            wanted += [("criteria", text) for criterion in self.criteria.items() for text in criterion]
            self._require(probe, wanted)
        if needs_context(self.criteria):
            self._require(Presentation("Task", "A", "B", context="A passage"), [("context", "A passage")])

    def _require(self, probe: Presentation, wanted: list[tuple[str, str]]) -> None:
        sent = "".join(self.render(probe))
        for name, text in wanted:
            if text not in sent and orjson.dumps(text).decode() not in sent:
                shown = _CRITERIA_LOOP if name == "criteria" else f"{{{{ {name} }}}}"
                raise InputError(f"{self._template.name} does not show `{name}` whole. Put {shown} in it.")


def _code_for(parts: tuple[str, ...]) -> str:
    texts = "\0".join(parts)
    digest = sha256(texts.encode(errors="replace"))
    while (code := digest.hexdigest()[:_CODE_LENGTH]) in texts:
        digest.update(b"\0")
    return code


def _rubric(settings: JudgeSettings) -> str:
    if settings.rubric_file is None:
        return (settings.rubric or "").strip()
    if settings.rubric:
        raise InputError("Both rubric and rubric_file are set. Keep one of them.")
    return _read(settings.rubric_file, "rubric file").strip()


def _read(path: Path, what: str) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"The {what} {path} cannot be read: {error}. Name a text file in UTF-8.") from None
    if not text.strip():
        raise InputError(f"The {what} {path} is empty. Write it, or remove the setting.")
    return text
