import io
import json
import re

import numpy as np
import pytest
from rich.console import Console

import onert_core as oc
from onert_core.report import diff_wording
from onert_core.report.diff_page import diff_page
from onert_core.report.diff_terminal import print_diff
from onert_core.util.json_file import write_json
from support import fed, model_bytes, node
from support.browser import shown
from support.faulty import conv_backend, conv_chain, stuck_channel

NAME = "<img src=x onerror=document.title=1>[red]\x1b[2J"

CLICK_VERDICT = """
const table = document.querySelector("table.sortable");
table.tHead.rows[0].cells[4].click();
const order = [...table.tBodies[0].rows].map((row) => row.cells[0].textContent);
addEventListener("load", () => {
  const widths = [...document.images].map((image) => image.naturalWidth);
  document.body.dataset.seen = `order ${order} pictures ${widths} title ${document.title}`;
});
"""


@pytest.fixture(scope="module")
def report():
    return oc.diff(model_bytes(conv_chain(30, name=NAME)), [conv_backend(zero_point=1)])


def printed(report):
    console = Console(file=io.StringIO(), width=100)
    print_diff(report, console)
    return console.file.getvalue()


def test_thirty_wrong_ops_fit_a_screen(report):
    assert len(printed(report).splitlines()) <= 24
    assert "and 26 more" in printed(report)


def test_a_name_stays_text_in_the_terminal(report):
    assert "[red]\\x1b[2J" in printed(report)
    assert "\x1b" not in printed(report)


def test_a_name_survives_json(report, tmp_path):
    write_json(tmp_path / "report.json", report.to_json())
    written = json.loads((tmp_path / "report.json").read_text())
    assert written["backends"]["npu"]["ops"][0]["name"] == NAME


def test_the_page_escapes_names_and_loads_nothing(report):
    page = diff_page(report)
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_the_page_sorts_and_shows_its_picture_in_a_browser(tmp_path):
    model = model_bytes(conv_chain(3, name=NAME))
    page = diff_page(oc.diff(model, [conv_backend(spoil=stuck_channel)]))
    seen = 'data-seen="order 1,0,2 pictures 12 title Diff of the model'
    assert seen in shown(page, CLICK_VERDICT, tmp_path)


def test_an_output_that_became_nan_is_not_reported_as_a_drift_of_zero():
    backend = oc.Backend("npu")
    backend.kernel("NEG")(lambda _: lambda x: x * np.float32(np.nan))
    model = model_bytes([node("NEG", fed("float32", [2, 2]))])
    found = oc.diff(model, [backend]).backends["npu"]
    assert diff_wording.drift(found, 1) == "4 values off by a NaN, an infinity or a shape"
