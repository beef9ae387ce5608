"""Packed weights exist once in memory and once in the cache, and damage to them is noticed."""

import gc

import numpy as np
import pytest

import onert_core as oc
from onert_cpu_llvm import building
from onert_cpu_llvm.dense import product
from onert_cpu_llvm.native import codegen, weights
from onert_cpu_llvm.native.cache import CacheWarning
from support import constant
from support.compiled import Net, tensor

pytestmark = pytest.mark.filterwarnings("error")

SIZE = 384
MATRICES = np.random.default_rng(0).integers(-9, 9, (2, SIZE, SIZE)) + np.float32(2**-12)


def open_model(rows=1):
    net, x = Net(), tensor("float32", rows, SIZE)
    results = [net("FULLY_CONNECTED", x, constant(matrix)) for matrix in MATRICES]
    return oc.Runner(net.model(*results), backends=["cpu_llvm"])


def assert_right(runner):
    rows = runner.inputs[0].shape[0]
    results = runner.run([np.eye(rows, SIZE, dtype=np.float32)])
    np.testing.assert_array_equal(results, MATRICES.transpose(0, 2, 1)[:, :rows])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ONERT_CORE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(weights, "_held", type(weights._held)())
    return tmp_path / "cpu_llvm"


def start_again():
    gc.collect()
    assert not weights._held
    return open_model()


def test_models_of_any_shape_share_their_packed_weights(folder):
    runners = [open_model(rows) for rows in (1, 4, 9, 48)]
    for runner in runners:
        assert_right(runner)
    assert len(weights._held) == len(list(folder.glob("*.weights"))) == len(MATRICES)


def test_a_new_shape_packs_only_weights_that_are_not_in_memory(monkeypatch):
    calls, pack = [], product.pack
    monkeypatch.setattr(product, "pack", lambda *given: calls.append(None) or pack(*given))
    runners = [open_model(rows) for rows in (20, 31)]
    assert len(calls) == len(MATRICES)
    assert_right(runners[1])
    runners.clear()
    gc.collect()
    assert_right(open_model(32))
    assert len(calls) == 2 * len(MATRICES)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1] + b"\x7f"])
def test_damaged_weights_are_packed_and_stored_again(folder, monkeypatch, damage):
    open_model()
    for path in folder.glob("*.weights"):
        path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(CacheWarning, match="ignoring .*weights and compiling again"):
        assert_right(start_again())
    monkeypatch.delattr(building, "build")
    assert_right(start_again())


def test_missing_weights_are_packed_again(folder):
    open_model()
    next(folder.glob("*.weights")).unlink()
    assert_right(start_again())


def test_truncating_the_cache_does_not_affect_an_open_model(folder):
    open_model()
    runner = start_again()
    for path in folder.iterdir():
        path.write_bytes(b"")
    assert_right(runner)


def test_weights_that_do_not_fit_cost_a_warning_but_no_compile(monkeypatch):
    monkeypatch.setenv("ONERT_CORE_CACHE_MIB", "1")
    with pytest.warns(CacheWarning, match="do not fit.*ONERT_CORE_CACHE_MIB"):
        open_model()
        monkeypatch.delattr(codegen, "_Job")
        assert_right(start_again())


def test_a_table_that_needs_no_packing_is_not_stored(folder):
    net = Net()
    net("GATHER", constant(MATRICES[0]), tensor("int32", 1))
    for _ in range(2):
        (row,) = oc.Runner(net.model(), backends=["cpu_llvm"]).run([np.int32([SIZE - 1])])
        np.testing.assert_array_equal(row[0], MATRICES[0, -1])
    assert not list(folder.glob("*.weights"))
