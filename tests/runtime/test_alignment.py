import numpy as np
import pytest

import onert_core as oc
from onert_core.runtime.alignment import copy_at


def needs_16_bytes():
    backend = oc.Backend("npu")
    backend.kernel("NEG", dtypes="float32")(lambda node: lambda x: x * np.float32(sign_for(x)))
    return backend


def sign_for(x):
    return 1 if x.size and x.ctypes.data % 16 else -1


def test_a_kernel_that_needs_alignment_fails_and_is_told_to_declare_it():
    (result,) = oc.conform(needs_16_bytes(), cases=10).results
    assert result.verdict == "wrong"
    assert "declare `alignment`" in result.summary


def test_a_kernel_that_declares_its_alignment_gets_it_in_tests_and_in_calls():
    backend = needs_16_bytes()
    backend.declare("*", alignment=16)
    assert oc.conform(backend, cases=20).passed
    with oc.use([backend]):
        assert np.asarray(oc.ops.neg(copy_at(np.float32([1, 2]), 4))).tolist() == [-1, -2]


@pytest.mark.parametrize("offset", [0, 2, 62])
def test_a_copy_starts_where_it_is_asked_to(offset):
    copy = copy_at(np.int16([[1, 2], [3, 4]]).T, offset)
    assert (copy.ctypes.data % 64, copy.tolist()) == (offset, [[1, 3], [2, 4]])


@pytest.mark.parametrize(
    "setting", [{"exact": True}, {"numerics": {"npu": {"*": {"max_error": 1e-3}}}}]
)
def test_a_failure_is_reported_when_a_setting_overrides_a_declaration(setting):
    backend = needs_16_bytes()
    backend.declare("*", max_error=1e-4)
    (result,) = oc.conform(backend, cases=10, **setting).results
    assert "declare `alignment`" in result.summary
