import io
import re
from xml.etree import ElementTree

import pytest
from rich.console import Console

from onert_core.judge import Verdict
from onert_core.report.conform_files import conform_junit, conform_page
from onert_core.report.conform_terminal import print_conform
from onert_core.verify.conformance.results import CellResult, ConformReport
from support.browser import shown

PRINTED = "<img src=x onerror=document.title=1>[red]\x1b[2J"

FOLLOW_FIRST_LINK = """
document.querySelector(".matrix a[href]").click();
const heading = document.querySelector(":target h3").textContent;
document.body.dataset.seen = `${heading}, ${document.images.length} pictures`;
"""


@pytest.fixture
def report():
    results = [
        CellResult("ADD", "float32", Verdict.ROUNDING, 9),
        CellResult("ADD", "qint8", Verdict.CRASHED, 2, summary=PRINTED, case="ADD()"),
        CellResult("MUL", "qint8", Verdict.WRONG, 1, summary="off", case="MUL()", known="errata"),
        CellResult("SIN", "float32", Verdict.DECLINED, 9, declined=9, summary="no table"),
    ]
    return ConformReport("npu", "cpu_numpy", 0, results)


def test_the_terminal_shows_a_matrix_and_keeps_a_backends_output_as_text(report):
    console = Console(file=io.StringIO(), width=100)
    print_conform(report, console)
    printed = console.file.getvalue()
    assert printed.splitlines()[:3] == ["     f32 qi8", "ADD   ~   C", "MUL       x"]
    assert "SIN was not compared: no table" in printed
    assert "[red]\\x1b[2J" in printed
    assert "npu failed: 1 known to fail, 1 crashed, 1 rounding, 1 declined" in printed


def test_junit_counts_a_known_failure_and_a_decline_as_skips(report):
    (suite,) = ElementTree.fromstring(conform_junit(report))
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["4", "1", "2"]
    assert "ADD()" in suite.find("testcase[@name='ADD:qint8']/failure").text


def test_junit_is_not_green_when_everything_was_declined(report):
    report.results = report.results[-1:]
    assert ElementTree.fromstring(conform_junit(report))[0].get("failures") == "1"


def test_the_page_loads_nothing_and_links_each_failed_cell_to_its_case(report, tmp_path):
    page = conform_page(report)
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert 'data-seen="ADD:qint8 crashed, 0 pictures"' in shown(page, FOLLOW_FIRST_LINK, tmp_path)
