import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops

pytestmark = pytest.mark.usefixtures("each_cpu_backend")

ZERO = f32([[0]])


def weights(**changes):
    """One cell whose gates are 1/4 (input), 3/4 (forget) and 1/2 (output), fed x unchanged."""
    operands = {}
    for gate, odds in {"input": 1 / 3, "forget": 3, "cell": 1, "output": 1}.items():
        operands[f"input_to_{gate}_weights"] = f32([[gate == "cell"]])
        operands[f"recurrent_to_{gate}_weights"] = ZERO
        operands[f"{gate}_gate_bias"] = f32([np.log(odds)])
    return operands | {"output_state": ZERO, "cell_state": f32([[4]])} | changes


def step(x=8, **changes):
    results = ops.lstm(f32([[x]]), **weights(fused_activation_function="NONE") | changes)
    return [result.item() for result in results]


def test_a_step_gives_the_output_and_both_states():
    cell = 4 * 3 / 4 + 8 / 4
    assert step() == pytest.approx([cell / 2, cell / 2, cell])


def test_coupled_gates_admit_what_they_forget():
    omitted = dict.fromkeys(["input_to_input_weights", "recurrent_to_input_weights"])
    assert step(**omitted, input_gate_bias=None, forget_gate_bias=f32([0]))[2] == pytest.approx(6)


def test_the_cell_is_clipped_before_the_projection_and_the_output_after():
    projection = {"projection_weights": f32([[-3]]), "projection_bias": f32([1]), "cell_clip": 2}
    assert step(**projection) == pytest.approx([-2, -2, 2])
    assert step(**projection, proj_clip=0.5) == pytest.approx([-0.5, -0.5, 2])


def test_a_projection_may_widen():
    recurrent = {name: f32([[0, 0]]) for name in weights() if name.startswith(("rec", "output_s"))}
    operands = weights(**recurrent, projection_weights=f32([[1], [-2]]))
    result, _, _ = ops.lstm(f32([[8]]), **operands, fused_activation_function="RELU")
    assert result.ravel() == pytest.approx([2.5, -5])


def test_merged_batch_major_sequences_keep_their_own_states():
    omitted = [f"cell_to_{gate}_weights" for gate in ("input", "forget", "output")]
    layer = weights(output_state=f32([[0], [0]]), cell_state=f32([[4], [0]]))
    layer |= dict.fromkeys([*omitted, "projection_weights", "projection_bias"])
    merged, *_ = ops.bidirectional_sequence_lstm(
        f32([[[8]], [[16]]]),
        **{f"{way}_{name}": array for way in ("fw", "bw") for name, array in layer.items()},
        time_major=False,
        merge_outputs=True,
        fused_activation_function="RELU",
    )
    assert merged.ravel() == pytest.approx([2.5, 2.5, 2, 2])


def integer_operands(cell_scale):
    matrices = {n: oc.Tensor(np.int8(w), scale=1.0) for n, w in weights().items() if "_to_" in n}
    biases = {n: np.int32(np.round(b * 64)) for n, b in weights().items() if n.endswith("bias")}
    return (
        matrices
        | biases
        | {
            "x": oc.Tensor(np.int8([[64]]), scale=1 / 64),
            "output_state": oc.Tensor(np.int8([[0]]), scale=1 / 128),
            "cell_state": oc.Tensor(np.int16([[4096]]), scale=cell_scale),
        }
    )


def test_an_integer_step_is_within_a_code_of_the_real_one():
    result, _, _ = ops.lstm(**integer_operands(2**-12))
    real = np.tanh(3 / 4 + np.tanh(1) / 4) / 2
    assert np.asarray(result).item() == pytest.approx(128 * real, abs=1)


def test_an_integer_cell_state_needs_a_power_of_two_scale():
    with pytest.raises(oc.Error, match="must be a power of two"):
        ops.lstm(**integer_operands(0.0003))


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"input_gate_bias": None}, 'input gate\'s operand "bias" is omitted'),
        ({"cell_to_output_weights": f32([1])}, "but the forget gate's is omitted"),
        ({"recurrent_to_cell_weights": f32([[1, 2]])}, r"must be \[1, 1\]"),
        ({"projection_bias": f32([1])}, "projection_bias needs its weights"),
        ({"cell_state": f32([[1, 2]])}, "cell_state is"),
        ({"cell_clip": -1}, "cell_clip is -1"),
        ({"kernel_type": "BASIC"}, "five operands"),
    ],
)
def test_operands_that_do_not_fit_together_are_named(changes, problem):
    with pytest.raises(oc.Error, match=problem):
        step(**changes)
