"""Follow docs/tutorial.md: make its edits, type its commands, and compare how they end."""

import re

from support import ROOT
from support.environment import Environment

BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def patched(text, diff):
    old, new = ("\n".join(re.findall(f"^[{sign}](.*)", diff, re.MULTILINE)) for sign in "-+")
    assert old in text
    return text.replace(old, new)


def test_the_tutorial_leads_to_a_caught_bug_and_then_to_a_pass(tmp_path):
    environment, statuses = Environment(tmp_path / "venv"), []
    for language, title, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
        if title:
            before = (tmp_path / title).read_text()
            after = patched(before, text) if language == "diff" else f"{before}\n\n{text}"
            (tmp_path / title).write_text(after)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*?)(?=^\$|\Z)", text, re.M):
            finished = environment.run(command, tmp_path)
            # The cases, and so the lines before, may change with a release of Hypothesis.
            conclusion = shown.strip().rpartition("\n")[2].partition("(")[0]
            assert conclusion in finished.stdout, f"{command}\n{finished.stdout}"
            statuses.append(finished.returncode)
    assert statuses == [0, 0, 0, 1, 1, 0, 0]
