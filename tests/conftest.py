import os
from unittest import mock

import pytest

import onert_core as oc
from onert_core.numerics import rules
from onert_cpu_llvm.target import runnable_names


def pytest_configure():
    """Test processes run side by side, where BLAS threads would only spin in each other's way."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def _own_settings(tmp_path_factory):
    """Keep the developer's settings out of the tests, and the tests out of their cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ONERT_CORE_", "OP_BACKEND_")) or name in (
                "BACKENDS",
                "NUM_THREADS",
            ):
                patch.delenv(name)
        patch.setenv("ONERT_CORE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _own_rounding_rules():
    """A rule that one test registers would be tried on the results of all later tests."""
    with mock.patch.dict(rules.registered):
        yield


@pytest.fixture(params=["cpu_numpy", "cpu_torch"])
def each_cpu_backend(request):
    """Run the test's eager calls on each backend that has kernels for single nodes."""
    if request.param == "cpu_torch":
        pytest.importorskip("torch")
    with oc.use(backends=[request.param]):
        yield request.param


@pytest.fixture
def guards(monkeypatch):
    """Make cpu_llvm fail a run that writes outside its memory."""
    monkeypatch.setenv("ONERT_CORE_GUARD", "1")


@pytest.fixture(params=runnable_names())
def each_set(request, monkeypatch, guards):
    """Run the test under each instruction set that this processor has."""
    monkeypatch.setenv("ONERT_CORE_ISA", request.param)
