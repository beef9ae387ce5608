import numpy as np
import pytest

import onert_core as oc
from onert_core.config.select import Selector
from onert_core.formats import read_model
from onert_core.util.files import read_npz
from onert_core.verify.diff.dump import write_dump
from support import model_bytes
from support.faulty import conv_backend, conv_chain, random_operands, stuck_channel

NODES = conv_chain(3, name="../allow_pickle")
MODEL = read_model(model_bytes(NODES))
VALUES = [*MODEL.main.inputs, *(node.outputs[0] for node in MODEL.main.nodes)]


@pytest.fixture
def captured(tmp_path):
    """Every tensor of a device on which op 1 is wrong."""
    selector = Selector([conv_backend(spoil=stuck_channel)])
    write_dump(tmp_path / "dump.npz", MODEL.main, selector, random_operands(NODES[0])[:1])
    return read_npz(tmp_path / "dump.npz")


def verdicts(dump, **arguments):
    return [op.verdict for op in oc.diff(MODEL, dump=dump, **arguments).backends["dump"].ops]


def test_each_op_is_judged_on_the_devices_own_operands(captured, tmp_path):
    assert list(captured) == [value.name for value in VALUES]
    assert verdicts(tmp_path / "dump.npz") == ["rounding", "wrong", "rounding"]


def test_tensors_may_go_by_index_and_be_flat(captured):
    by_index = {str(value.index): captured[value.name].ravel() for value in VALUES}
    assert verdicts(by_index) == ["rounding", "wrong", "rounding"]


def test_an_op_with_a_tensor_missing_is_not_judged(captured):
    del captured[VALUES[2].name]
    assert verdicts(captured) == ["rounding", "declined", "declined"]


def test_the_inputs_may_be_given_apart(captured):
    x = captured.pop("x")
    with pytest.raises(oc.InputError, match='the input "x"'):
        verdicts(captured)
    assert verdicts(captured, inputs=[[x]]) == ["rounding", "wrong", "rounding"]


def test_dequantized_tensors_are_refused(captured):
    with pytest.raises(oc.InputError, match="holds float32"):
        verdicts({name: array.astype(np.float32) for name, array in captured.items()})


def test_a_tensor_in_another_layout_is_refused(captured):
    captured[VALUES[1].name] = captured[VALUES[1].name].transpose(0, 3, 1, 2)
    with pytest.raises(oc.InputError, match=r"shape \[1, 12, 16, 16\]"):
        verdicts(captured)


def test_a_dump_of_another_model_is_refused():
    with pytest.raises(oc.InputError, match="no key is the name or the index"):
        verdicts({"logits": np.zeros(3)})


def test_a_repro_holds_the_captured_result(captured, tmp_path):
    folder = oc.diff(MODEL, dump=captured, repro=tmp_path).backends["dump"].ops[1].repro
    assert oc.diff(f"{folder}/model.tflite", dump=f"{folder}/inputs.npz").exit_status == 1
