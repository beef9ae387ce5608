import ctypes

import numpy as np
import pytest

import onert_core as oc
from support import constant, fed, model_bytes, node
from support.faulty import backend_of


@pytest.mark.parametrize(("position", "what"), [(0, "inputs"), (1, "constants")])
def test_a_kernel_that_works_in_place_is_wrong_and_spoils_no_one_elses_data(position, what):
    def add_in_place(*arrays):
        total = np.add(*arrays)
        ctypes.memmove(arrays[position].ctypes.data, total.ctypes.data, total.nbytes)
        return total

    model = model_bytes([node("ADD", fed("float32", [3]), constant([1, 2, 3]))])
    backends = [backend_of("ADD", add_in_place), backend_of("ADD", np.add, "fine")]
    found = oc.diff(model, backends, inputs=2).backends
    assert (found["npu"].verdict, found["fine"].verdict) == ("wrong", "identical")
    assert found["npu"].ops[0].summary == f"it wrote into one of its {what}"


def test_a_result_may_be_a_view_of_an_input():
    model = model_bytes([node("RESHAPE", fed("float32", [2, 3]), constant([6], "int32"))])
    assert oc.diff(model, [backend_of("RESHAPE", np.reshape)], inputs=3).passed
