"""The report for a pull request or a job summary. It holds no output, since its readers may be many."""

import re
from collections.abc import Iterable, Iterator

from bothways.report.document import ONE_ORDER, compose
from bothways.report.model import Report
from bothways.report.printable import printable
from bothways.report.wording import Section, Table

# GitHub takes 65,536 characters in a comment.
_MOST_ROWS = 50
# Markup, and what GitHub turns into links, emoji and formulas. Inside a word, "_" is plain.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
# GitHub finds mentions and references after it has read the escapes.
_MENTION = re.compile("[@#]")


def markdown(report: Report) -> str:
    document = compose(report)
    checks = Table(
        ["Result", "Check", "Finding"],
        [[check.mark, check.label, check.detail] for check in document.checks],
    )
    top = [
        *document.leading,
        Section(document.trust, [*filter(None, [document.limits]), *document.on_judge], [checks]),
        Section(document.tally, document.on_result),
        Section(ONE_ORDER, [document.one_order]),
        *([Section("Notes", document.remarks)] if document.remarks else []),
    ]
    blocks = [
        f"## {_text(document.decision_line)}",
        _text(f"{document.title}: {document.sample} {document.judge}"),
        _text(" ".join(document.conclusion)),
        f"**{_text(document.next_step)}**",
        *_sections(top),
        "<details><summary>Details</summary>",
        *_sections(document.details(_MOST_ROWS)),
        "</details>",
    ]
    return "\n\n".join(blocks) + "\n"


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


def _text(text: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", printable(" ".join(text.split())))
    return _MENTION.sub(r"\g<0>&#8203;", _LIST_NUMBER.sub(r"\g<0>\\", escaped))
