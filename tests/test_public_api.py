"""Programs and plugins that are written against these names must keep working."""

import ast
import re

from support import ROOT
from support.surface import NAMES, surface

PINNED = ROOT / "tests/public_api.txt"


def test_the_public_api_is_as_pinned():
    """A line of the file may gain optional parameters, and none may go."""
    assert surface() == PINNED.read_text("utf-8").splitlines()


def test_the_docs_list_the_public_names():
    listed = {}
    page = (ROOT / "docs/api.md").read_text("utf-8")
    for module, names in re.findall(r"^\| `(onert_core[.\w]*)` \|.*\|(.*)\|$", page, re.M):
        listed.setdefault(module, set()).update(re.findall(r"`(\w+)`", names))
    assert listed == {module: set(names) for module, names in NAMES.items()}


def test_backends_use_only_what_a_third_party_can():
    sources = [*ROOT.glob("plugins/*/onert_*/**/*.py"), *ROOT.glob("examples/**/*.py")]
    private = [
        f"{source.relative_to(ROOT)}: {statement.module}.{alias.name}"
        for source in sources
        for statement in ast.parse(source.read_bytes()).body
        if isinstance(statement, ast.ImportFrom) and statement.module.startswith("onert_core")
        for alias in statement.names
        if alias.name not in NAMES.get(statement.module, ())
    ]
    assert sources
    assert private == []
