"""JUnit XML, which CI systems display."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from onert_core.errors import printable
from onert_core.judge import Verdict

Problem = Literal["failure", "skipped"]


@dataclass(frozen=True)
class Test:
    group: str
    name: str
    problem: Problem | None = None
    message: str = ""
    details: str = ""

    @classmethod
    def of(cls, group: str, name: str, verdict: Verdict, summary: str, details: str = "") -> "Test":
        if verdict.agreed:
            return cls(group, name)
        problem: Problem = "failure" if verdict.failed else "skipped"
        return cls(group, name, problem, f"{verdict}: {summary}", details)


def junit_xml(title: str, tests: Sequence[Test]) -> bytes:
    """Control characters are escaped, as XML cannot hold them."""
    counts = Counter(test.problem for test in tests)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=printable(title),
        tests=str(len(tests)),
        failures=str(counts["failure"]),
        errors="0",
        skipped=str(counts["skipped"]),
    )
    for test in tests:
        names = {"classname": printable(test.group), "name": printable(test.name)}
        case = ElementTree.SubElement(suite, "testcase", names)
        if test.problem:
            problem = ElementTree.SubElement(case, test.problem, message=printable(test.message))
            problem.text = "\n".join(map(printable, test.details.splitlines()))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"
