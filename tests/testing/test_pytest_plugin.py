import pytest

from support.installed import install, run_python

PLUGIN = """
import numpy as np
import onert_core as oc

backend, idle = oc.Backend("npu"), oc.Backend("idle")
backend.kernel("NEG", dtypes=["float32", "int32"])(lambda node: np.negative)
backend.kernel("MAXIMUM", dtypes="int32")(lambda node: np.minimum)

@idle.kernel("NEG", dtypes="int32")
def decline(node):
    raise oc.Decline("not today")

@oc.hookimpl
def register_backends(register):
    register(backend)
    register(idle)
"""


@pytest.fixture
def run_pytest(tmp_path_factory, tmp_path):
    source = tmp_path_factory.mktemp("source") / "plugin.py"
    source.write_text(PLUGIN)
    site = install(tmp_path_factory.mktemp("site"), source)
    return lambda *options: run_python(site, "-m", "pytest", "-q", "-rA", *options, cwd=tmp_path)


def test_one_option_gives_the_suite_under_xdist_and_k(run_pytest, tmp_path):
    pytest.importorskip("xdist")
    options = ["--onert-backend", "npu", "--onert-cases", 10, "--onert-repro", "repros"]
    status, printed = run_pytest(*options, "-n", 2, "-k", "int32")
    assert status == 1
    assert "FAILED npu::test_conforms[MAXIMUM-int32]" in printed
    assert "1 failed, 1 passed" in printed
    assert (tmp_path / "repros/npu_maximum_int32/model.tflite").exists()


def test_two_lines_give_the_suite_with_known_failures_and_stale_ones(run_pytest, tmp_path):
    (tmp_path / "known.txt").write_text("MAXIMUM  # no comparator\nNEG:int32\n")
    (tmp_path / "test_npu.py").write_text(
        "from onert_core.testing import conformance_suite\n"
        "test_conforms = conformance_suite('npu', cases=10, known_failures='known.txt')\n"
    )
    status, printed = run_pytest()
    assert status == 0
    assert "3 passed, 1 xfailed, 1 warning" in printed
    assert "no comparator" in printed
    assert "known.txt, line 2: NEG:int32 is stale" in printed


def test_a_backend_that_declines_everything_fails(run_pytest):
    status, printed = run_pytest("--onert-backend", "idle", "--onert-cases", 2)
    assert status == 1
    assert "declined: not today" in printed
    assert "idle ran no case, so it has not passed" in printed


def test_an_unknown_backend_is_a_usage_error(run_pytest):
    status, printed = run_pytest("--onert-backend", "nup")
    assert status == pytest.ExitCode.USAGE_ERROR
    assert 'Did you mean "npu"' in printed


def test_other_projects_import_nothing_of_ours_but_the_options(run_pytest, tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    assert 'pytest_onert_core' in sys.modules\n"
        "    assert not {'onert_core', 'numpy'} & sys.modules.keys()\n"
    )
    status, printed = run_pytest()
    assert status == 0, printed
