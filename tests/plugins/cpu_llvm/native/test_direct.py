"""The native function that checks a caller's arrays and passes the state on."""

import gc
import pickle
import sys

import numpy as np
import pytest

import onert_core as oc
from onert_cpu_llvm.compiler import LlvmCompiler
from support.compiled import Net, tensor

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def state():
    return {"total": np.ones_like(X)}


@pytest.fixture
def direct(state, monkeypatch):
    """Returns its input minus the total, and adds the input to the total."""
    monkeypatch.delenv("ONERT_CORE_GUARD", raising=False)
    net, x, total = Net(), tensor("float32", 2, 3), tensor("float32", 2, 3)
    outputs = net("SUB", x, total), net("ADD", x, total)
    compiled = LlvmCompiler().compile(oc.Graph(tuple(net.nodes), (x, total), outputs), oc.Hints(1))
    return LlvmCompiler().direct_call(compiled, state, ["total"], ["total"])


def test_each_call_gets_the_state_that_the_last_one_left(direct, state):
    gc.collect()
    np.testing.assert_array_equal(direct(X), [X - 1])
    np.testing.assert_array_equal(direct(pickle.loads(pickle.dumps(X))), [np.full_like(X, -1)])
    np.testing.assert_array_equal(state["total"], 2 * X + 1)


@pytest.mark.parametrize(
    "given",
    [
        (),
        (X, X),
        (None,),
        (X.tolist(),),
        (np.ma.array(X),),
        (X.ravel(),),
        (X[..., None],),
        (X.reshape(3, 2),),
        (X.view(np.int32),),
        (X.astype(X.dtype.newbyteorder()),),
        (np.asfortranarray(X),),
        (np.zeros(25, np.uint8)[1:].view(np.float32).reshape(2, 3),),
    ],
)
def test_what_needs_converting_is_not_run(direct, state, given):
    assert direct(*given) is None
    np.testing.assert_array_equal(state["total"], np.ones_like(X))


def test_missing_or_reshaped_state_is_not_run(direct, state):
    state["total"] = np.ones(2, np.float32)
    assert direct(X) is None
    state.clear()
    assert direct(X) is None


def test_a_call_keeps_no_reference(direct, state):
    old, fresh = state["total"], np.empty(1)
    before = sys.getrefcount(X)
    (result,) = direct(X)
    assert sys.getrefcount(X) == before
    assert sys.getrefcount(old) == sys.getrefcount(result) == sys.getrefcount(fresh)
