import numpy as np
import pytest

import onert_core as oc
from onert_core.judge import Verdict, judge, worst
from onert_core.judge.judgement import Judge, audit_reference
from onert_core.judge.real import RealProbe
from onert_core.runtime.steps import run_node
from support.faulty import conv_backend, node_of, pointwise_conv, random_operands, reference_results

FAULTS = {
    "floor": {"rounding": np.floor},
    "truncation": {"rounding": np.trunc},
    "zero point + 1": {"zero_point": 1},
    "scale + 0.2%": {"scale": 1.002},
    "bias + 1": {"bias": 1},
}
LEGAL_ROUNDINGS = {
    "ties to even": np.rint,
    "ties up": lambda real: np.floor(real + 0.5),
    "float32": lambda real: np.rint(real.astype(np.float32)),
}


def judge_conv(backend, seed, gain=1.0):
    node = pointwise_conv(seed=seed, gain=gain)
    arrays = random_operands(node, seed)
    return judge(node, arrays, reference_results(node, arrays), run_node(backend, node, arrays))


def judge_floats(op, operands, result):
    arrays = [np.float32(operand) for operand in operands]
    node = node_of(op, *(oc.Value.of("float32", array.shape) for array in arrays))
    return judge(node, arrays, reference_results(node, arrays), [np.float32(result)])


@pytest.mark.parametrize("gain", [1.0, 0.1])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("fault", FAULTS)
def test_each_planted_fault_is_caught(fault, seed, gain):
    assert judge_conv(conv_backend(**FAULTS[fault]), seed, gain).verdict == "wrong"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rounding", LEGAL_ROUNDINGS)
def test_another_legal_rounding_is_no_fault(rounding, seed):
    assert judge_conv(conv_backend(LEGAL_ROUNDINGS[rounding]), seed, 0.1).verdict == "rounding"


def test_signed_zeros_and_nans_count_as_identical():
    assert judge_floats("ADD", [[0, np.nan], [0, 1]], [-0.0, -np.nan]).verdict == "identical"


def test_a_float_may_be_off_in_its_last_place_but_not_by_a_hundred():
    third = np.float32(1) / np.float32(3)
    assert judge_floats("DIV", [[1], [3]], [np.nextafter(third, 0)]).verdict == "rounding"
    assert judge_floats("DIV", [[1], [3]], [third + 100 * np.spacing(third)]).verdict == "wrong"


def test_nan_in_place_of_a_number_is_wrong():
    assert judge_floats("ADD", [[1], [2]], [np.nan]).verdict == "wrong"


def test_the_ordering_of_nan_is_unspecified():
    assert judge_floats("MAXIMUM", [[np.nan, 1], [2, 3]], [np.nan, 3]).verdict == "unspecified"


@pytest.mark.parametrize(
    ("op", "operands"),
    [("MUL", [[1e-20], [1e-20]]), ("MUL", [[1e-40], [1e30]]), ("MAXIMUM", [[1e-40], [-1]])],
)
def test_a_flushed_denormal_is_unspecified(op, operands):
    assert judge_floats(op, operands, [0]).verdict == "unspecified"


def test_a_denormal_excuses_nothing_else():
    assert judge_floats("MUL", [[1e-40, 2], [1e30, 2]], [0, 0]).verdict == "wrong"


def test_integers_beyond_float64_are_compared_exactly():
    a = np.array([2**60 + 1])
    node = node_of("MAXIMUM", *[oc.Value.of("int64", [1])] * 2)
    summary = judge(node, [a, a], [a], [a - 1]).summary
    assert f"at [0] it gave {2**60}, where {2**60 + 1} is right" in summary


@pytest.mark.parametrize("result", [np.zeros(2, np.float64), np.zeros((1, 2), np.float32)])
def test_another_shape_or_dtype_is_wrong(result):
    zeros = np.zeros(2, np.float32)
    node = node_of("ADD", *[oc.Value.of("float32", [2])] * 2)
    judgement = judge(node, [zeros, zeros], [zeros], [result])
    assert judgement.verdict == "wrong"
    assert "in place of float32[2]" in judgement.summary


def test_the_real_value_scales_the_bias_by_input_and_weights():
    x = oc.Value.of("qint8", (1, 2), oc.Quantization.of(0.5, 1))
    weights = oc.Value.of("qint8", (1, 2), oc.Quantization.of(0.25), np.array([2, -4]))
    bias = oc.Value.of("int32", (1,), oc.Quantization.of(0.125), np.array([8]))
    node = node_of("FULLY_CONNECTED", x, weights, bias)
    (real,) = RealProbe(node, [np.int8([[5, 3]]), weights.data, bias.data]).real()
    assert real.tolist() == [[2 * 0.5 + 1 * -1 + 1]]


def test_an_audit_holds_the_reference_to_the_contract():
    node = pointwise_conv()
    arrays = random_operands(node)
    floored = run_node(conv_backend(np.floor), node, arrays)
    assert Judge(node, arrays, floored).audit().verdict == "wrong"
    assert Judge(node, arrays, reference_results(node, arrays)).audit().verdict == "identical"


def test_a_wrong_reference_of_an_exact_op_does_not_condemn_the_right_answer():
    a, b = np.int32([1, 5]), np.int32([3, 2])
    node = node_of("MAXIMUM", oc.Value.of("int32", [2]), oc.Value.of("int32", [2]))
    audit, fair_judge = audit_reference(node, [a, b], [a], "npu")
    assert audit.verdict == "wrong"
    assert fair_judge([np.int32([3, 5])]).verdict == "identical"


def test_a_decline_never_outweighs_a_result_and_is_no_agreement():
    assert worst([Verdict.DECLINED, Verdict.IDENTICAL]) == "identical"
    assert worst([Verdict.ROUNDING, Verdict.WRONG, Verdict.CRASHED]) == "wrong"
    assert not worst([]).agreed
