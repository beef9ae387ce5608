"""Programs and plugins that are written against these names must keep working."""

import ast
import re

import pytest

from onert_core.spec.op import option_types
from onert_core.specs import builtin_specs
from support import ROOT
from support.surface import DECLARED, HELPERS, NAMES, surface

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


def test_the_docs_describe_what_a_kernel_may_read_of_the_options():
    section = (ROOT / "docs/plugins.md").read_text("utf-8").split("### Helpers on the options")[1]
    cells = re.findall(r"^\| (`.*?) \|", section.split("\n#")[0], re.M)
    assert set(re.findall(r"`(\w+)[(`]", " ".join(cells))) == {*DECLARED, *HELPERS}


def imported(tree):
    """The dotted names that a module takes from the core, in any block or function."""
    aliases = {}
    for found in ast.walk(tree):
        if isinstance(found, ast.ImportFrom):
            yield from (f"{found.module}.{alias.name}" for alias in found.names)
        elif isinstance(found, ast.Import):
            yield from (alias.name for alias in found.names)
            aliases |= {alias.asname or alias.name: alias.name for alias in found.names}
    for owner, name in attributes(tree):
        if owner in aliases:
            yield f"{aliases[owner]}.{name}"


def attributes(tree):
    """The text of the owner, and the name, of each attribute that a module reads."""
    for found in ast.walk(tree):
        match found:
            case ast.Attribute(owner, name):
                yield ast.unparse(owner), name
            case ast.Call(ast.Name("getattr" | "hasattr"), [owner, ast.Constant(name), *_]):
                yield ast.unparse(owner), name


def read_from_options(tree):
    """The attributes read from anything called `options`, or from a name that is given them."""
    aliases = set()
    for found in ast.walk(tree):
        if isinstance(found, ast.Assign):
            sides = (getattr(side, "elts", [side]) for side in (found.targets[0], found.value))
            for target, value in zip(*sides, strict=False):
                if ast.unparse(value).endswith(".options"):
                    aliases.add(ast.unparse(target))
    for owner, name in attributes(tree):
        if owner.endswith("options") or owner in aliases:
            yield name


def unpublished(source):
    tree = ast.parse(source)
    names = {*NAMES, *(f"{module}.{name}" for module in NAMES for name in NAMES[module])}
    options = {name for spec in builtin_specs().values() for name in option_types(spec)}
    for found in ast.walk(tree):  # a custom op's own options
        if isinstance(found, ast.ClassDef) and "oc.Op" in map(ast.unparse, found.bases):
            options |= {line.target.id for line in found.body if isinstance(line, ast.AnnAssign)}
    return [
        *(
            name
            for name in imported(tree)
            if name.split(".")[0] == "onert_core" and name not in names
        ),
        *(name for name in read_from_options(tree) if name not in {*options, *DECLARED, *HELPERS}),
    ]


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (
            "if TYPE_CHECKING:\n from onert_core.specs.lstm import Lstm",
            "onert_core.specs.lstm.Lstm",
        ),
        ("def load():\n from onert_core import runtime", "onert_core.runtime"),
        ("import onert_core.judge", "onert_core.judge"),
        ("import onert_core as oc\noc.judge.compare", "onert_core.judge"),
        ("node.options.case_facts(node)", "case_facts"),
        ("x, given = node.inputs[0], node.options\ngiven.infer(x)", "infer"),
        ("getattr(self.options, 'on_codes', False)", "on_codes"),
    ],
)
def test_the_guard_sees_each_way_to_reach_inside(source, name):
    assert unpublished(source) == [name]


def test_backends_use_only_what_a_third_party_can():
    sources = [*ROOT.glob("plugins/*/onert_*/**/*.py"), *ROOT.glob("examples/**/*.py")]
    assert sources
    private = {str(path.relative_to(ROOT)): unpublished(path.read_bytes()) for path in sources}
    assert {path: names for path, names in private.items() if names} == {}
