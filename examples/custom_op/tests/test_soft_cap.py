import math

import numpy as np
import pytest
from flatbuffers import flexbuffers
from onert_soft_cap import SoftCap

import onert_core as oc
from onert_core.formats import write_model
from onert_core.testing import conformance_suite

test_conforms = conformance_suite("cpu_numpy", "SOFT_CAP")


def test_the_op_has_an_eager_function():
    assert oc.ops.soft_cap(np.float32([2, -1e9]), cap=2) == pytest.approx([2 * math.tanh(1), -2])


def test_a_model_gives_the_option_as_a_flexbuffer():
    x, y = oc.Value.of("float32", [1]), oc.Value.of("float32", [1])
    model = write_model(oc.Graph.cut([oc.Node(SoftCap(cap=5), (x,), (y,))]))
    assert flexbuffers.Dumps({"cap": 5.0}) in model
    assert oc.Runner(model).run([np.float32([1e9])]) == [5]
