"""What a language model is told about a presentation."""

from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import orjson
from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bothways.errors import InputError
from bothways.judges.base import Messages, Presentation
from bothways.limits import MAX_TEXT_CHARACTERS

if TYPE_CHECKING:
    from bothways.settings import Settings

DEFAULT_TEMPLATE = Path(__file__).with_name("prompt.jinja")
VARIABLES = ("task", "a", "b", "reference", "rubric", "code", "structured")
# The reasons come first, so that the verdict can follow from them.
REPLY_SCHEMA = {
    "type": "object",
    "properties": {
        "reasons": {"type": "string"},
        "verdict": {"type": "string", "enum": ["A", "B", "TIE", "ABSTAIN"]},
    },
    "required": ["reasons", "verdict"],
    "additionalProperties": False,
}

_CODE_LENGTH = 8


class Prompt:
    """The default template or the user's own. What it sets as `system` is the system message."""

    def __init__(self, settings: "Settings") -> None:
        self._path = settings.template or DEFAULT_TEMPLATE
        self._rubric = _rubric(settings)
        self.structured = settings.template is None if settings.structured is None else settings.structured
        source = _read(self._path, "template")
        self.digest = sha256(orjson.dumps([source, self._rubric, self.structured])).hexdigest()[:16]
        self._template = self._compile(source)
        if settings.template:
            self._check()

    def render(self, presentation: Presentation) -> Messages:
        task, a, b, reference = presentation
        values = (task, a, b, reference or "", self._rubric, _code(presentation), self.structured)
        try:
            rendered = self._template.make_module(dict(zip(VARIABLES, values, strict=True)))
        except Exception as error:
            raise InputError(f"The template {self._path} failed: {error}. Correct it.") from None
        return Messages(str(getattr(rendered, "system", "")).strip(), str(rendered))

    def _compile(self, source: str) -> Template:
        jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        # Among them is lipsum, whose random text would differ between the two orders.
        jinja.globals.clear()
        try:
            unknown = meta.find_undeclared_variables(jinja.parse(source)) - set(VARIABLES)
            template = jinja.from_string(source)
        except TemplateSyntaxError as error:
            raise InputError(
                f"{self._path}, line {error.lineno}: {error.message} Write it in Jinja."
            ) from None
        if unknown:
            raise InputError(
                f"The template {self._path} uses {', '.join(sorted(unknown))}. "
                f"Use only these variables: {', '.join(VARIABLES)}."
            )
        return template

    def _check(self) -> None:
        """With outputs of the greatest length, to catch a template that would cut them."""
        a, b = (f"The {slot}\noutput".ljust(MAX_TEXT_CHARACTERS, ".") for slot in ("first", "second"))
        for probe in (Presentation("Task", a, b), Presentation("Task", "An output", "Another", "Reference")):
            sent = "".join(self.render(probe))
            for name, text in {"a": probe.a, "b": probe.b, "rubric": self._rubric}.items():
                if text not in sent and orjson.dumps(text).decode() not in sent:
                    raise InputError(
                        f"The template {self._path} does not show `{name}` whole. Put {{{{ {name} }}}} in it."
                    )


def _code(presentation: Presentation) -> str:
    """An ending for tags that none of the texts holds, the same in both orders."""
    task, a, b, reference = presentation
    texts = "\0".join((task, reference or "", *sorted((a, b))))
    digest = sha256(texts.encode(errors="replace"))
    while (code := digest.hexdigest()[:_CODE_LENGTH]) in texts:
        digest.update(b"\0")
    return code


def _rubric(settings: "Settings") -> str:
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
