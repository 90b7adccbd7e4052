"""The document's plain text as HTML, with its commands set as code and its counts linked to their pairs."""

import re
from collections.abc import Mapping

from markupsafe import Markup, escape

from bothways.report.filters import address
from bothways.report.printable import printable
from bothways.report.wording import Linked

_COMMAND_OR_PAIRS = re.compile(r"`([^`]+)`|\b(inconsistent|invalid|unanswered) (?:pairs|cases)\b")


def link(text: object, filters: Mapping[str, str]) -> Markup:
    return Markup('<a href="{}">{}</a>').format(address(filters), text)


def cell(text: str, scope: Mapping[str, str]) -> Markup:
    """`scope` holds the filters that every link of this part of the page adds, such as the criterion."""
    return (
        link(printable(text), {**scope, **text.pairs})
        if isinstance(text, Linked)
        else escape(printable(text))
    )


def sentence(text: str, scope: Mapping[str, str]) -> Markup:
    plain, parts, done = printable(text), [], 0
    for match in _COMMAND_OR_PAIRS.finditer(plain):
        command, outcome = match.groups()
        marked = (
            Markup("<code>{}</code>").format(command)
            if command
            else link(match[0], {**scope, "outcome": outcome})
        )
        parts += [plain[done : match.start()], marked]
        done = match.end()
    parts.append(plain[done:])
    if isinstance(text, Linked):
        parts += [" (", link("see the pairs", {**scope, **text.pairs}), ")"]
    return Markup().join(parts)
