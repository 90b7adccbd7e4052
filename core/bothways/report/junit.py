"""JUnit XML: a test case for each check in the gate's order, and one for the decision."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bothways.printable import printable
from bothways.report.model import Report
from bothways.report.summary import Summary


def junit(report: Report) -> str:
    summary = Summary(report)
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=f"bothways: {summary.title}")
    # GitLab drops a test case whose class and name it has already seen in the job.
    group = printable(f"bothways.{report.candidate.name}")
    for check in report.gate.checks:
        against = check.result in ("fail", "undecided") and not report.passed
        mark = "failure" if against else None if check.result == "pass" else "skipped"
        _case(suite, f"{group}.{check.about}", check.name, mark, check.detail)
    said = [summary.decision, report.gate.reason, summary.next_step, *summary.remarks, f"Run {report.run}"]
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
