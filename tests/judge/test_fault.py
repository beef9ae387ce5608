import numpy as np
import pytest

import onert_core as oc
from onert_core.judge.fault import describe_fault
from onert_core.judge.judgement import Judge
from onert_core.judge.patterns import ranges
from onert_core.runtime.steps import run_node
from support.faulty import conv_backend, node_of, pointwise_conv, random_operands, reference_results

SHAPE = (1, 4, 4, 6)
A, B = np.random.default_rng(0).normal(size=(2, *SHAPE)).astype(np.float32)
RIGHT = np.maximum(A + B, 0)


def fault_of(node, arrays, results):
    judge = Judge(node, arrays, reference_results(node, arrays))
    return describe_fault(judge.probe, judge(results))


def fault_of_sum(result):
    operands = [oc.Value.of("float32", SHAPE) for _ in "ab"]
    return fault_of(node_of("ADD", *operands, fused_activation_function="RELU"), [A, B], [result])


def spoiled(place, value=9.0):
    result = RIGHT.copy()
    result[place] = value
    return result


@pytest.mark.parametrize(
    ("result", "pattern"),
    [
        (spoiled(np.s_[..., 2:5]), "only on channels 2-4 (of 6)"),
        (spoiled(np.s_[:, 0]), "only pixels on the edges"),
        (spoiled(np.s_[:, 3, 3, 1:]), "only the last 5 elements"),
        (spoiled(np.s_[..., 0], np.nan), "every wrong value is nan"),
        (RIGHT + np.float32(0.5), "0.5 too high"),
        (RIGHT * 2, "2 times the right one"),
        (A, "copies of input 0"),
        (A + B, "the fused RELU was not applied"),
        (RIGHT.transpose(0, 2, 1, 3), "right but in the wrong places"),
    ],
)
def test_a_plain_pattern_is_put_in_words(result, pattern):
    assert pattern in "; ".join(fault_of_sum(result).patterns)


@pytest.mark.parametrize(
    ("faults", "pattern"),
    [
        ({"rounding": np.floor}, "rounded by floor"),
        ({"rounding": np.trunc}, "rounded by truncation"),
        ({"zero_point": 1}, "too high"),
        ({"scale": 1.002}, "as if a scale were too large"),
    ],
)
def test_a_quantized_fault_is_put_in_words(faults, pattern):
    node = pointwise_conv()
    arrays = random_operands(node)
    fault = fault_of(node, arrays, run_node(conv_backend(**faults), node, arrays))
    assert pattern in "; ".join(fault.patterns)


def test_a_wrong_element_is_shown_with_its_inputs_and_its_place_in_the_picture():
    at = (0, 1, 2, 3)
    fault = fault_of_sum(spoiled(at))
    (element,) = fault.elements
    assert (element.at, element.got, element.inputs) == ([*at], "9", f"{A[at]!s}; {B[at]!s}")
    assert (fault.wrong, fault.channels) == (1, [3])
    assert fault.picture == ["000000"] * 6 + ["000900"] + ["000000"] * 9


def test_a_few_channels_that_happen_to_be_right_are_no_pattern():
    x, result = np.ones((4, 32), np.float32), np.zeros((4, 32), np.float32)
    result[:, [3, 9, 17, 25]] = 1
    fault = fault_of(node_of("ABS", oc.Value.of("float32", x.shape)), [x], [result])
    assert not [pattern for pattern in fault.patterns if "only on" in pattern]


def test_long_lists_of_positions_are_cut_short():
    assert ranges([1, 4, 5, 6, 9, 11, 12], most=2) == "1, 4-6 and 3 more"


def test_two_wrong_values_make_no_pattern_of_places():
    patterns = fault_of_sum(spoiled(np.s_[0, 1, 1:3, 4])).patterns
    assert not [pattern for pattern in patterns if "only" in pattern]


def test_small_errors_of_both_signs_are_not_called_a_factor():
    patterns = fault_of_sum(RIGHT.astype(np.float16).astype(np.float32)).patterns
    assert not [pattern for pattern in patterns if "times" in pattern]


def test_an_error_that_float64_cannot_hold_is_not_called_zero():
    x = np.arange(8) * 2**20 + 2**60
    fault = fault_of(node_of("NEG", oc.Value.of("int64", x.shape)), [x], [1 - x])
    assert fault.patterns == ["every element is wrong"]
