"""The report for a pull request or a job summary. It holds no output, since its readers may be many."""

import re
from collections.abc import Iterable, Iterator

from bothways.printable import printable
from bothways.report.details import details
from bothways.report.model import Report
from bothways.report.summary import ONE_ORDER, RESULTS, Summary
from bothways.report.wording import Section, Table

# GitHub takes 65,536 characters in a comment.
_MOST_ROWS = 50
# Markup, and what GitHub turns into links, emoji and formulas. Inside a word, "_" is plain.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
# GitHub finds mentions and references after it has read the escapes.
_MENTION = re.compile("[@#]")


def markdown(report: Report) -> str:
    summary = Summary(report)
    checks = Table(
        ["Result", "Check", "Finding"],
        [[RESULTS[check.result], check.name, check.detail] for check in report.gate.checks],
    )
    top = [
        Section(summary.trust, [summary.limits] if summary.limits else [], [checks]),
        Section(summary.tally, [summary.win_rate, *filter(None, [summary.policy])]),
        Section(ONE_ORDER, [summary.one_order]),
    ]
    blocks = [
        f"## {_text(summary.decision)}",
        _text(f"{summary.title}: {summary.sample} {summary.judge}"),
        _text(report.gate.reason),
        f"**{_text(summary.next_step)}**",
        *_sections(top),
        *_sections([Section("Notes", summary.remarks)] if summary.remarks else []),
        "<details><summary>Details</summary>",
        *_sections(details(report, _MOST_ROWS)),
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
