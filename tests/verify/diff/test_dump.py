import numpy as np
import pytest

import onert_core as oc
from onert_core.config import Settings
from onert_core.formats import read_model, write_model
from onert_core.plugin.registry import get_backend
from onert_core.util.files import read_npz
from onert_core.verify.diff.dump import write_dump
from support import control_flow, model_bytes
from support.faulty import conv_backend, conv_chain, node_of, random_operands, stuck_channel

NODES = conv_chain(3, name="../allow_pickle")
MODEL = read_model(model_bytes(NODES))
VALUES = [*MODEL.main.inputs, *(node.outputs[0] for node in MODEL.main.nodes)]


@pytest.fixture
def captured(tmp_path):
    """Every tensor of a device on which op 1 is wrong."""
    settings = Settings((conv_backend(spoil=stuck_channel),))
    write_dump(tmp_path / "dump.npz", MODEL.main, settings, random_operands(NODES[0])[:1])
    return read_npz(tmp_path / "dump.npz")


def verdicts(dump, **arguments):
    return [op.verdict for op in oc.diff(MODEL, dump=dump, **arguments).backends["dump"].ops]


def test_each_op_is_judged_on_the_devices_own_operands(captured, tmp_path):
    assert list(captured) == [value.name for value in VALUES]
    assert verdicts(tmp_path / "dump.npz") == ["rounding", "wrong", "rounding"]


def test_tensors_may_go_by_index_and_be_flat(captured):
    by_index = {str(value.index): captured[value.name].ravel() for value in VALUES}
    assert verdicts(by_index) == ["rounding", "wrong", "rounding"]


def dump_of(backend, tmp_path, seed=0, model=MODEL, arrays=None):
    arrays = arrays or random_operands(NODES[0], seed)[:1]
    write_dump(tmp_path / "one.npz", model.main, Settings((backend,)), arrays)
    return read_npz(tmp_path / "one.npz")


def only(dump, *positions):
    return {VALUES[position].name: dump[VALUES[position].name] for position in positions}


@pytest.mark.parametrize(
    ("kept", "wrong_ops"), [((0, 1, 3), [1, 2]), ((0, 2, 3), [0, 1]), ((0, 3), [0, 1, 2])]
)
def test_a_fault_between_captured_tensors_is_found(captured, kept, wrong_ops):
    found = oc.diff(MODEL, dump=only(captured, *kept)).backends["dump"]
    assert [(run.ops, run.verdict) for run in found.runs] == [(wrong_ops, "wrong")]
    assert found.first_wrong == wrong_ops[-1]


@pytest.mark.parametrize("seed", range(5))
def test_legal_rounding_between_captured_tensors_raises_no_alarm(tmp_path, seed):
    assert verdicts(only(dump_of(conv_backend(), tmp_path, seed), 0, 3)) == ["rounding"] * 3


def test_an_op_that_no_captured_tensor_depends_on_is_declined(captured):
    assert verdicts(only(captured, 0, 1)) == ["rounding", "declined", "declined"]


def test_exact_ops_in_a_gap_leave_the_contract_as_tight_as_it_is():
    first = node_of("NEG", oc.Value.of("float32", (8,), name="x"))
    second = node_of("SQUARE", first.outputs[0])
    model = read_model(model_bytes([first, second]))
    x, y = np.arange(8, dtype=np.float32) ** 4, str(model.main.outputs[0].index)
    assert oc.diff(model, dump={"x": x, y: x * x}).passed
    assert oc.diff(model, dump={"x": x, y: x * x + np.float32(0.01)}).exit_status == 1


def test_a_fault_in_any_of_several_runs_is_found(captured, tmp_path):
    right = dump_of(conv_backend(), tmp_path, seed=1)
    assert verdicts([right, right]) == ["rounding"] * 3
    assert verdicts([right, captured, right]) == ["rounding", "wrong", "rounding"]
    with pytest.raises(oc.InputError, match="holds 2 runs"):
        verdicts([right, right], inputs=[[right["x"]]])


def save_folder(folder, dump):
    """The input as `.npy`, the next tensor under its name, and the others under their indices."""
    folder.mkdir(parents=True)
    np.save(folder / "x.npy", dump["x"])
    dump[VALUES[1].name].tofile(folder / f"{VALUES[1].name.replace('../', '___')}.bin")
    for value in VALUES[2:]:
        dump[value.name].tofile(folder / f"{value.index}.bin")
    (folder / "notes.txt").write_text("not a tensor")


def test_a_folder_holds_one_run_or_several(captured, tmp_path):
    save_folder(tmp_path / "runs/run2", dump_of(conv_backend(), tmp_path, seed=1))
    save_folder(tmp_path / "runs/run10", captured)
    assert verdicts(tmp_path / "runs/run2") == ["rounding"] * 3
    assert verdicts(tmp_path / "runs") == ["rounding", "wrong", "rounding"]
    inputs = [random_operands(NODES[0], seed)[:1] for seed in (1, 0)]
    for file in tmp_path.glob("runs/*/x.npy"):
        file.unlink()
    assert verdicts(tmp_path / "runs", inputs=inputs) == ["rounding", "wrong", "rounding"]


def test_a_raw_file_of_another_size_is_refused(captured, tmp_path):
    save_folder(tmp_path / "run", captured)
    (tmp_path / f"run/{VALUES[2].index}.bin").write_bytes(b"1234")
    with pytest.raises(oc.InputError, match=r"holds 4 bytes.*takes 3,072"):
        verdicts(tmp_path / "run")


def test_two_different_copies_of_a_tensor_are_refused(captured):
    with pytest.raises(oc.InputError, match="second, different copy"):
        verdicts(captured | {str(VALUES[0].index): -captured["x"]})


def running_sum():
    """An RNN whose result and new state are its input plus its state."""
    x, state = (oc.Value.of("float32", (1, 1), name=name) for name in ("x", "state"))
    one, zero = x.holding(np.ones((1, 1), np.float32)), np.zeros(1, np.float32)
    bias = oc.Value.of("float32", (1,)).holding(zero)
    node = node_of("RNN", x, one, one, bias, state, fused_activation_function="NONE")
    graph = oc.Graph((node,), (x,), node.outputs[:1], state=((state, node.outputs[1]),))
    return read_model(write_model(graph))


@pytest.mark.parametrize(
    ("result", "state", "verdict"),
    [
        (2, {}, "identical"),
        (5, {}, "declined"),
        (5, {"state": 5}, "declined"),
        (5, {"state.before": 3}, "identical"),
        (6, {"state.before": 3}, "wrong"),
    ],
)
def test_a_recurrent_op_is_only_wrong_if_its_state_is_known(result, state, verdict):
    model = running_sum()
    numbers = {"x": 2, str(model.main.outputs[0].index): result, **state}
    dump = {key: np.float32([[number]]) for key, number in numbers.items()}
    assert oc.diff(model, dump=dump).backends["dump"].verdict == verdict


def test_a_written_dump_holds_the_state_before_the_run(tmp_path):
    dump = dump_of(get_backend("cpu_numpy"), tmp_path, 0, running_sum(), [np.float32([[2]])])
    assert dump["state.before"] == 0


def test_the_repro_of_a_run_fails_too(captured, tmp_path):
    (run,) = oc.diff(MODEL, dump=only(captured, 0, 1, 3), repro=tmp_path).backends["dump"].runs
    assert oc.diff(f"{run.repro}/model.tflite", dump=f"{run.repro}/inputs.npz").exit_status == 1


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


def test_writing_a_dump_keeps_to_the_configured_limit_of_loops(tmp_path):
    graph, settings = read_model(control_flow.count_to(10)).main, Settings(max_loop_turns=5)
    with pytest.raises(oc.InputError, match="5 times"):
        write_dump(tmp_path / "dump.npz", graph, settings, [np.zeros((), np.int32)])
