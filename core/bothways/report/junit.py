"""JUnit XML: a test case for each check in the gate's order, and one for the decision."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bothways.report.document import compose
from bothways.report.model import Report
from bothways.report.printable import printable


def junit(report: Report) -> str:
    document = compose(report)
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=f"bothways: {document.title}")
    # GitLab drops a test case whose class and name it has already seen in the job.
    group = printable(f"bothways.{report.candidate.name}")
    seen: Counter[str] = Counter()
    for check in document.checks:
        mark = "failure" if check.blocks else None if check.result == "pass" else "skipped"
        seen[check.name] += 1
        name = check.name if seen[check.name] == 1 else f"{check.name} {seen[check.name]}"
        _case(suite, f"{group}.{check.about}", name, mark, check.detail)
    said = [
        *(document.decision_line, *document.conclusion, document.next_step),
        *(sentence for section in document.leading for sentence in section.sentences),
        *(document.tally, *document.on_result, *document.remarks, f"Run {report.run}"),
    ]
    _case(suite, group, "decision", None if report.passed else "failure", "\n".join(said))
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    for name, path in counts.items():
        suite.set(name, str(len(suite.findall(path))))
    suite.set("time", f"{report.usage.seconds:.3f}")
    suite.set("timestamp", f"{report.created:%Y-%m-%dT%H:%M:%S}")
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(suite: Element, group: str, name: str, mark: str | None, text: str) -> None:
    case = SubElement(suite, "testcase", classname=group, name=name, time="0")
    text = printable(text)
    said = SubElement(case, mark, message=text.partition("\n")[0]) if mark else SubElement(case, "system-out")
    said.text = text
