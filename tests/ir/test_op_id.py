import numpy as np
import pytest

import onert_core as oc
from onert_core.ir.op_id import OpId
from onert_core.spec.nodes import make_node


class OnnxAdd(oc.Op):
    name = "ai.onnx.Add"
    version = 14
    signatures = ("f32 f32 -> f32",)

    def infer(self, a, b):
        return [a.shape]


@pytest.mark.parametrize("full_name", ["ADD", "odml.rms_norm", "ai.onnx.Add", ".hidden"])
def test_a_full_name_survives_parsing(full_name):
    assert OpId.parse(full_name).full_name == full_name


def test_a_node_has_its_op_s_domain_name_and_version():
    node = make_node(OnnxAdd(), [oc.Value.of("float32", [2])] * 2)
    assert (node.op, node.op_id) == ("ai.onnx.Add", ("ai.onnx", "Add", 14))


def test_a_kernel_for_add_does_not_take_another_domain_s_add():
    backend = oc.Backend("adder")
    backend.kernel("ADD", "Add")(lambda node: np.add)
    with pytest.raises(oc.Decline, match=r"no ai\.onnx\.Add kernel"):
        backend.accept(make_node(OnnxAdd(), [oc.Value.of("float32", [2])] * 2), oc.Hints())
