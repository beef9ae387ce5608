import os
import subprocess
import sys
from types import ModuleType

import numpy as np
import pytest

import onert_core as oc
from onert_core.accuracy import Rounded
from onert_core.plugin.registry import Plugin, Registry

GOOD = """
import numpy as np
import onert_core as oc

backend = oc.Backend({name!r})
backend.kernel("MAXIMUM", dtypes=["float32"])(lambda node: np.maximum)

@oc.hookimpl
def register_backends(register):
    register(backend)
"""

EXTENDER = """
import onert_core as oc

@oc.hookimpl
def register_kernels(backend):
    if backend.name == "fine":
        backend.kernel("NEG")(lambda node: lambda x: -x)
"""

PLUGINS = {
    "a_raises": "import missing_vendor_sdk",
    "b_exits": "raise SystemExit(3)",
    "c_clashes": GOOD.format(name="CPU_NumPy"),
    "d_hookless": "",
    "e_misspelt": GOOD.format(name="e").replace("register_backends", "register_backend"),
    "f_extends": EXTENDER,
    "g_typo": GOOD.format(name="typo").replace("MAXIMUM", "MAXIMUN"),
    "z_fine": GOOD.format(name="fine"),
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Run Python with those plugins installed."""
    site = tmp_path_factory.mktemp("site")
    for name, source in PLUGINS.items():
        (site / f"{name}.py").write_text(source)
        info = site / f"dist_{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: dist-{name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[onert_core]\n{name} = {name}\n")

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True
        )

    return run


def test_broken_plugins_are_listed_with_their_distribution_and_reason(installed):
    listing = installed("-m", "onert_core", "backends")
    assert listing.returncode == 0
    broken = [line for line in listing.stdout.splitlines() if line.startswith("broken")]
    reasons = [
        "missing_vendor_sdk",
        "SystemExit",
        "is taken by cpu_numpy",
        "no hook",
        "register_backend",
    ]
    for line, name, reason in zip(broken, list(PLUGINS)[:5], reasons, strict=True):
        assert f"dist-{name} 1.0" in line
        assert reason in line


def test_the_other_plugins_work_and_may_extend_one_another(installed):
    code = (
        "import onert_core as oc\n"
        "with oc.use(backends='fine', check='cpu_numpy'):\n"
        "    print(oc.ops.neg(oc.ops.maximum(1.0, 2.0)))\n"
        "oc.Runner(b'', backends='a_raises')"
    )
    finished = installed("-c", code)
    assert finished.stdout.strip() == "-2.0"
    assert "a_raises (dist-a_raises 1.0) is broken" in finished.stderr


def test_a_module_that_two_distributions_name_is_registered_once():
    plugins, module = Registry(), ModuleType("renamed")
    module.register_backends = oc.hookimpl(lambda register: register(oc.Backend("npu")))
    plugins.add(Plugin("npu", "old-name", "1"), module)
    with pytest.raises(oc.Error, match=r"also that of npu \(old-name 1\)"):
        plugins.add(Plugin("npu", "new-name", "2"), module)
    assert list(plugins.backends) == ["npu"]


def test_a_kernel_for_a_misspelt_op_is_pointed_out_though_its_backend_is_isolated(installed):
    finished = installed("-m", "onert_core", "conform", "typo")
    assert (finished.returncode, 'Did you mean "MAXIMUM"' in finished.stderr) == (3, True)


@pytest.mark.parametrize(
    ("ops", "dtypes"),
    [
        ([np.negative], None),
        ([["ADD", "SUB"]], None),
        (["ADD"], [np.float32]),
        (["ADD"], np.float32),
    ],
    ids=["no parentheses", "list of ops", "list of NumPy types", "NumPy type"],
)
def test_a_kernel_whose_ops_or_dtypes_are_not_text_is_refused(ops, dtypes):
    with pytest.raises(oc.ConfigError, match="as text"):
        oc.Backend("npu").kernel(*ops, dtypes=dtypes)


@pytest.mark.parametrize(
    ("part", "value"), [("signatures", "f32 -> f32"), ("aliases", "Cap"), ("accuracy", Rounded)]
)
def test_an_op_with_a_part_of_the_wrong_type_is_refused_by_that_part(part, value):
    parts = {"name": "CAP", "signatures": ("f32 -> f32",), "infer": lambda self, x: [x.shape]}
    spec, plugins, module = (
        type("Cap", (oc.Op,), parts | {part: value}),
        Registry(),
        ModuleType("cap"),
    )
    module.register_ops = oc.hookimpl(lambda register: register(spec))
    plugins.add(Plugin("cap", "cap", "1"), module)
    assert f"`{part}`" in plugins.broken[0].reason
    with pytest.raises(
        oc.ConfigError, match="no meaning"
    ):  # The broken op affects no other plugin.
        oc.Backend("npu").declare("*:bool", algorithm="winograd")


def test_a_new_op_is_found_by_its_alias_unless_an_earlier_op_has_that():
    plugins, module = Registry(), ModuleType("caps")
    parts = {"signatures": ("f32 -> f32",), "infer": lambda self, x: [x.shape]}
    first = type("First", (oc.Op,), parts | {"name": "FIRST", "aliases": ("Cap",)})
    second = type("Second", (oc.Op,), parts | {"name": "SECOND", "aliases": ("Cap", "Lid")})
    module.register_ops = oc.hookimpl(lambda register: [*map(register, (first, second))])
    plugins.add(Plugin("caps", "caps", "1"), module)
    assert (plugins.aliases["Cap"], plugins.aliases["Lid"]) == (first, second)
