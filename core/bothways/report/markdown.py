"""The report for a pull request or a job summary. Its readers may be many, so it holds outputs only on request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bothways.report.document import ONE_ORDER, Document, compose
from bothways.report.model import Report
from bothways.report.printable import printable
from bothways.report.several import compose_several
from bothways.report.wording import Section

# GitHub takes 65,536 characters in a comment.
_MOST_CHARACTERS = 60_000
_MOST_ROWS = 50
# Markup, and what GitHub turns into links, emoji and formulas. Inside a word, "_" is plain.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
# GitHub finds mentions and references after it has read the escapes.
_MENTION = re.compile("[@#]")
_COMMAND = re.compile(r"(`[\w .:=/-]+`)")


def markdown(report: Report, losses: Sequence[Section] = ()) -> str:
    document = compose(report)
    top = [
        *document.leading,
        Section(
            document.trust, [*filter(None, [document.limits]), *document.on_judge], [document.check_table]
        ),
        Section(document.tally, document.on_result),
        Section(ONE_ORDER, [document.one_order]),
        *([Section("Notes", document.remarks)] if document.remarks else []),
    ]
    blocks = [
        f"## {_text(document.decision_line)}",
        _text(f"{document.title}: {document.sample} {document.judge}"),
        _text(" ".join(document.conclusion)),
        f"**{_with_commands(document.next_step)}**",
        *_sections([*top, *losses]),
        "<details><summary>Details</summary>",
        *_sections(_criterion(name, each) for name, each in document.other_criteria.items()),
        *_sections(document.details(_MOST_ROWS)),
        "</details>",
    ]
    return "\n\n".join(blocks) + "\n"


def several_markdown(reports: Sequence[Report]) -> str:
    """One comment for all candidates. Each has its whole report in its own folder."""
    several = compose_several(reports)
    text = "\n\n".join([f"## {_text(several.decision_line)}", *_sections([several.section])]) + "\n"
    for document in map(compose, sorted(reports, key=lambda report: report.passed)):
        said = [
            *document.conclusion,
            document.tally,
            *document.on_result,
            *document.remarks,
            document.next_step,
        ]
        more = "\n\n".join(_sections([Section(document.decision_line, said), *document.leading]))
        if len(text) + len(more) > _MOST_CHARACTERS:
            return f"{text}\nThe other candidates' reports are in their folders.\n"
        text += f"\n{more}\n"
    return text


def _criterion(name: str, document: Document) -> Section:
    said = [document.trust, *document.on_judge, document.tally, *document.on_result]
    return Section(
        f"The criterion {name}", [*said, f"{ONE_ORDER}: {document.one_order}"], [document.check_table]
    )


def _sections(sections: Iterable[Section]) -> Iterator[str]:
    for section in sections:
        yield f"### {_text(section.title)}"
        yield from map(_text, section.sentences)
        for table in section.tables:
            rows = [
                map(_text, table.header),
                ["---"] * len(table.header),
                *(map(_text, r) for r in table.rows),
            ]
            yield "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _with_commands(text: str) -> str:
    """Commands in backticks stay code, so that they can be copied."""
    pieces = _COMMAND.split(" ".join(text.split()))
    return "".join(piece if at % 2 else _escaped(piece) for at, piece in enumerate(pieces))


def _text(text: str) -> str:
    return _escaped(" ".join(text.split()))


def _escaped(line: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", printable(line))
    return _MENTION.sub(r"\g<0>&#8203;", _LIST_NUMBER.sub(r"\g<0>\\", escaped))
