"""JUnit XML, which CI systems display."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

from onert_core.judge import Verdict
from onert_core.util.wording import printable

Problem = Literal["failure", "skipped"]


@dataclass(frozen=True)
class JunitCase:
    group: str
    name: str
    problem: Problem | None = None
    message: str = ""
    details: str = ""

    @classmethod
    def of(
        cls, group: str, name: str, verdict: Verdict, summary: str, details: str = ""
    ) -> "JunitCase":
        if verdict.agreed:
            return cls(group, name)
        problem: Problem = "failure" if verdict.failed else "skipped"
        return cls(group, name, problem, f"{verdict}: {summary}", details)


def junit_xml(title: str, tests: Sequence[JunitCase], declared: Sequence[str] = ()) -> bytes:
    return b"".join(junit_parts(title, lambda: tests, declared))


def junit_parts(
    title: str, tests: Callable[[], Iterable[JunitCase]], declared: Sequence[str] = ()
) -> Iterator[bytes]:
    """The file, a test at a time. Control characters are escaped, as XML cannot hold them."""
    counts = Counter(test.problem for test in tests())
    yield (
        "<?xml version='1.0' encoding='utf-8'?>\n<testsuites>\n"
        f'  <testsuite name={quoteattr(printable(title))} tests="{counts.total()}" '
        f'failures="{counts["failure"]}" errors="0" skipped="{counts["skipped"]}">\n'
    ).encode()
    if declared:
        properties = ElementTree.Element("properties")
        for line in declared:
            ElementTree.SubElement(properties, "property", name="declared", value=printable(line))
        yield f"    {ElementTree.tostring(properties, 'unicode')}\n".encode()
    for test in tests():
        names = {"classname": printable(test.group), "name": printable(test.name)}
        case = ElementTree.Element("testcase", names)
        if test.problem:
            problem = ElementTree.SubElement(case, test.problem, message=printable(test.message))
            problem.text = "\n".join(map(printable, test.details.splitlines()))
        yield f"    {ElementTree.tostring(case, 'unicode')}\n".encode()
    yield b"  </testsuite>\n</testsuites>\n"
