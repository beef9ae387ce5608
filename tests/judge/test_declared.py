"""One call at a time, with values worked out by arithmetic."""

import numpy as np
import pytest

import onert_core as oc
from onert_core.judge import Verdict
from onert_core.runtime.judges import Judges
from onert_core.spec.nodes import make_node
from support.faulty import node_of, reference_results


def verdict(node, arrays, result, **keywords):
    npu = oc.Backend("npu")
    if keywords:
        npu.declare(node.op, **keywords)
    judge = Judges(npu.declarations)(node, arrays, reference_results(node, arrays))
    (out,) = node.outputs
    return judge([np.asarray(result, out.dtype).reshape(out.shape)]).verdict


def on_floats(op, *operands, **options):
    arrays = [None if x is None else np.float32(x) for x in operands]
    values = [None if x is None else oc.Value.of("float32", x.shape) for x in arrays]
    return node_of(op, *values, **options), arrays


@pytest.mark.parametrize(
    ("precision", "a", "b", "legal", "wrong"),
    [
        ("float16", 2048, 1, 2048, 2056),  # The spacing above 2048 is 2.
        ("tfloat32", 2048, 1, 2048, 2056),
        ("bfloat16", 256, 1, 256, 264),
        ("float16", 60000, 60000, np.inf, 60000),
        ("tfloat32", 60000, 60000, 120000, np.inf),
        ("float16", 1e-5, 1e-5, 0, 1e-4),  # These are denormals, which may be flushed.
        ("bfloat16", 1e-5, 1e-5, 2.0027e-5, 0),
        ("float16", 1.0001, -1, 0, 0.001),  # The operand's rounding cancels the whole result.
    ],
)
def test_a_precision_allows_its_rounding_overflow_and_underflow(precision, a, b, legal, wrong):
    call = on_floats("ADD", [a], [b])
    assert verdict(*call, legal, precision=precision).agreed
    assert verdict(*call, wrong, precision=precision) is Verdict.WRONG


def test_a_narrow_accumulator_must_be_declared_apart():
    # In float16, 2048 + 1 is 2048, so the sum of 2048 and 100 ones never moves.
    call = on_floats("FULLY_CONNECTED", [[2048] + [1] * 100], [[1] * 101], None)
    assert verdict(*call, 2048, precision="float16") is Verdict.WRONG
    assert verdict(*call, 2048, precision="float16", accumulate="float16").agreed


@pytest.mark.parametrize(("combiner", "weight"), [("MEAN", 2.0**-10), ("SQRTN", 2.0**-7)])
def test_a_small_divisor_magnifies_the_underflow_of_a_product(combiner, weight):
    # In float16 the product 10.4 * 2^-24 is a denormal, and becomes 10 * 2^-24.
    step = 2.0**-24 / weight
    positions = np.int32([0]), np.int32([[0]]), np.int32([1])
    arrays = [*positions, np.float32([weight]), np.float32([[10.4 * step]])]
    values = [oc.Value.of(x.dtype.name, x.shape).holding(x) for x in arrays]
    call = node_of("EMBEDDING_LOOKUP_SPARSE", *values, combiner=combiner), arrays
    assert verdict(*call, 10 * step, precision="float16").agreed
    assert verdict(*call, 13 * step, precision="float16") is Verdict.WRONG


def test_a_precision_may_change_a_comparison_only_of_close_operands():
    call = on_floats("LESS", [1, 1], [1.0001, 1.01])
    assert verdict(*call, [False, True], precision="float16").agreed
    assert verdict(*call, [False, False], precision="float16") is Verdict.WRONG


def test_winograd_may_spread_a_nan_over_its_tile_and_no_further():
    image = np.ones((1, 3, 12, 1))
    image[0, 0, 0] = np.nan
    call = on_floats("CONV_2D", image, np.ones((1, 3, 3, 1)), [0], padding="VALID")

    def with_nans(count, **keywords):
        return verdict(*call, [np.nan] * count + [9] * (10 - count), **keywords)

    assert with_nans(2) is Verdict.WRONG
    assert with_nans(2, algorithm="winograd", tile=2).agreed
    assert with_nans(3, algorithm="winograd", tile=2) is Verdict.WRONG
    assert with_nans(4, algorithm="winograd").agreed
    assert with_nans(5, algorithm="winograd") is Verdict.WRONG


def test_max_error_is_in_real_units():
    call = on_floats("LOGISTIC", [0])
    assert verdict(*call, 0.5009, max_error=1e-3).agreed
    assert verdict(*call, 0.5011, max_error=1e-3) is Verdict.WRONG
    # One step is 1/256, so 0.01 is 2.56 steps. With its own rounding, a code may be 3 away.
    codes = node_of("LOGISTIC", oc.Value.of("qint8", [1], oc.Quantization.of(0.1))), [np.int8([0])]
    assert verdict(*codes, 3, max_error=0.01).agreed
    assert verdict(*codes, 4, max_error=0.01) is Verdict.WRONG


def product_of(total, multiplier):
    a = oc.Value.of("qint8", [1], oc.Quantization.of(multiplier))
    b = oc.Value.of("qint8", [1], oc.Quantization.of(1))
    node = node_of("MUL", a, b, quantization=oc.Quantization.of(1))
    return node, [np.int8([total]), np.int8([1])]


def test_a_rule_refuses_what_the_contract_allows():
    call = product_of(5, 0.5)  # The reference rounds 2.5 to 3.
    assert verdict(*call, 3) is Verdict.IDENTICAL
    assert verdict(*call, 3, rule="float32, ties to even") is Verdict.WRONG
    assert verdict(*call, 2, rule="float32, ties to even").agreed


def test_a_rule_allows_what_the_contract_refuses():
    call = product_of(-128, 0.0058)  # -0.74, but with a multiplier of 1/256 it is the tie -0.5.
    assert verdict(*call, 0, rule="single, multiplier in 256ths").agreed
    assert verdict(*call, 0) is Verdict.WRONG


def test_a_registered_rule_is_declared_by_its_name(monkeypatch):
    monkeypatch.setattr("onert_core.numerics.rules.registered", {})
    oc.rounding_rule("floor")(lambda total, multiplier: np.floor(total * multiplier))
    assert verdict(*product_of(7, 0.25), 1, rule="floor").agreed
    assert verdict(*product_of(7, 0.25), 2, rule="floor") is Verdict.WRONG


def test_a_rule_that_does_not_round_is_refused():
    with pytest.raises(oc.ConfigError, match="one whole number for each"):
        verdict(*product_of(7, 0.25), 1, rule=lambda total, multiplier: total * multiplier)


def test_equals_tells_the_two_zeros_apart():
    call = on_floats("NEG", [0])
    assert verdict(*call, -0.0, equals="cpu_numpy") is Verdict.IDENTICAL
    assert verdict(*call, 0.0, equals="cpu_numpy") is Verdict.WRONG


def test_nothing_passes_where_the_golden_model_gives_no_result():
    call, golden = on_floats("NEG", [1]), oc.Backend("golden")
    assert verdict(*call, -1, equals=golden) is Verdict.DECLINED
    assert verdict(*call, 1, equals=golden) is Verdict.WRONG


def test_a_stated_error_does_not_clamp_the_state_of_a_recurrent_op():
    # The state holds the features before the RELU, here -1.
    node, arrays = on_floats(
        "SVDF", [[-1]], [[1]], [[1]], None, [[0]], fused_activation_function="RELU"
    )
    npu = oc.Backend("npu")
    npu.declare("SVDF", max_error=0.01)
    judge = Judges(npu.declarations)(node, arrays, reference_results(node, arrays))
    assert judge([np.float32([[0]]), np.float32([[-1.005]])]).verdict is Verdict.ROUNDING
    assert judge([np.float32([[0]]), np.float32([[0]])]).verdict is Verdict.WRONG


def test_a_rule_holds_only_for_the_nodes_with_one_quantized_result():
    npu = oc.Backend("npu")
    npu.declare("FULLY_CONNECTED:quint8", rule="single")
    x, weights = (oc.Value.of("quint8", (n, 16), oc.Quantization.of(0.5, 128)) for n in (1, 4))
    operands = x, weights, oc.Value.of("int32", [4])
    plain = node_of("FULLY_CONNECTED", *operands)
    options = plain.options.replace(weights_format="SHUFFLED4x16INT8")
    shuffled = make_node(options, operands, ["qint16", "uint8"], oc.Quantization.of(1))
    assert [npu.declarations.for_node(node).rule for node in (plain, shuffled)] == ["single", None]
