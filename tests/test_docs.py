"""The docs' examples run, their excerpts are current, and their links lead somewhere."""

import re
import shutil

import numpy as np
import pytest

import onert_core as oc
from onert_core import config
from onert_core.demo import MODEL
from support import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, opening):
    return re.findall(rf"^```{opening}\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(MODEL, "model.tflite")
    namespace = {"np": np, "oc": oc}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)


@EACH_PAGE
def test_excerpts_match_their_source(page):
    for name, excerpt in blocks(page, r'python title="([^"\n]+)"'):
        if (ROOT / name).is_file():
            source = (ROOT / name).read_text("utf-8")
            for piece in re.split(r"^ *\.\.\.\n", excerpt, flags=re.M):
                assert piece in source


@EACH_PAGE
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_example_config_file_is_valid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "onert-core.toml").write_text(blocks(ROOT / "docs/configuration.md", "toml")[0])
    assert config.resolve().check == oc.Check("cpu_numpy")
