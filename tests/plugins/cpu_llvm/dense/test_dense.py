"""Shapes that reach each path of the convolution and matrix kernels, judged against cpu_numpy."""

from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from onert_core.ir.quantization import Quantization
from onert_core.judge import judge
from onert_cpu_llvm import compiler
from onert_cpu_llvm.dense import product, tiling
from onert_cpu_llvm.plan import planner
from onert_cpu_llvm.target import NAMES, Target, host_target, runnable_names
from support import constant, fed, model_bytes, node
from support.compiled import Net, assert_agrees, tensor
from support.weighted import random_array, weighted_sum

SETS = [name if name in runnable_names() else f"{name}-emulated" for name in NAMES]
DTYPES = ["float32", "qint8", "quint8", "qint16", "hybrid"]
CONV, DEPTHWISE, TRANSPOSED = "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"
FC, MATMUL = "FULLY_CONNECTED", "BATCH_MATMUL"

LAYERS = {
    "odd tiles": (CONV, (2, 5, 7, 9), (37, 3, 3, 9), {}),
    "first layer": (CONV, (1, 9, 16, 3), (8, 3, 3, 3), {"stride": 2}),
    "one grey channel": (CONV, (1, 5, 8, 1), (2, 3, 3, 1), {"padding": "VALID"}),
    "few channels, long sums": (CONV, (1, 4, 5, 21), (3, 3, 3, 21), {"dilation": 2}),
    "taps that see only padding": (CONV, (1, 1, 3, 8), (5, 3, 7, 8), {"dilation": 2}),
    "a vector and a half": (CONV, (1, 3, 4, 70), (24, 1, 1, 70), {}),
    "depthwise, odd band": (DEPTHWISE, (2, 5, 6, 72), (1, 3, 3, 72), {}),
    "depthwise, joined pixels": (DEPTHWISE, (1, 4, 12, 6), (1, 3, 3, 6), {}),
    "depthwise, strided": (DEPTHWISE, (1, 9, 5, 20), (1, 5, 5, 20), {"stride": 2}),
    "depthwise, dilated": (DEPTHWISE, (1, 7, 4, 16), (1, 3, 3, 16), {"dilation": 2}),
    "depthwise, strips": (DEPTHWISE, (1, 3, 70, 64), (1, 2, 2, 64), {}),
    "depthwise, sequence": (DEPTHWISE, (1, 20, 1, 16), (1, 11, 1, 16), {}),
    "depthwise, tiny image": (DEPTHWISE, (1, 2, 1, 16), (1, 5, 4, 16), {}),
    "depthwise, doubling": (DEPTHWISE, (1, 3, 3, 5), (1, 2, 7, 10), {}),
    "depthwise, many per input": (DEPTHWISE, (1, 4, 4, 2), (1, 3, 2, 24), {}),
    "transposed": (TRANSPOSED, (1, 3, 4, 6), (5, 3, 3, 6), {"stride": 2}),
    "transposed, with gaps": (TRANSPOSED, (1, 2, 3, 4), (3, 2, 1, 4), {"stride": 3}),
    "one row": (FC, (1, 131), (50, 131), {"fused_activation_function": "RELU"}),
    "one result": (FC, (3, 203), (1, 203), {}),
}

pytestmark = pytest.mark.usefixtures("guards")


@pytest.fixture(params=SETS)
def each_set(request, monkeypatch):
    monkeypatch.setenv("ONERT_CORE_ISA", request.param)
    return request.param


@pytest.fixture
def small_cache(each_set, monkeypatch):
    small = replace(host_target(), cache_bytes=16 << 10)
    monkeypatch.setattr(compiler, "host_target", lambda: small)


def assert_right(layer, threads=1, arrays=None):
    """Sums of integers are exact, and sums of floats within the op's contract."""
    rng, model = np.random.default_rng(1), model_bytes([layer])
    variables = [value for value in layer.inputs if value and value.data is None]
    arrays = arrays or [random_array(value, rng) for value in variables]
    wanted = oc.Runner(model, backends=["cpu_numpy"]).run(arrays)
    got = oc.Runner(model, backends=["cpu_llvm"], threads=threads).run(arrays)
    if layer.dtype not in ("float32", "hybrid"):
        np.testing.assert_array_equal(got[0], wanted[0])
        return
    given = dict(zip(variables, arrays, strict=True))
    operands = [value and given.get(value, value.data) for value in layer.inputs]
    judgement = judge(layer, operands, wanted, got)
    assert judgement.verdict.agreed, judgement


@pytest.mark.parametrize("name", LAYERS)
def test_layers_are_right(each_set, name):
    op, x, weights, options = LAYERS[name]
    # The two main dtypes on every set, and each of the others on two of them.
    turn = SETS.index(each_set) + list(LAYERS).index(name)
    for dtype in (*DTYPES[:2], DTYPES[2 + turn % 3]):
        assert_right(weighted_sum(op, dtype, x, weights, **options))


@pytest.mark.parametrize("dtype", ["float32", "qint8", "quint8", "qint16"])
def test_sums_too_long_for_the_cache_are_right(each_set, small_cache, dtype):
    assert_right(weighted_sum(FC, dtype, (33, 1024), (21, 1024)))
    assert_right(weighted_sum(CONV, dtype, (1, 6, 6, 35), (16, 3, 3, 35)))


@pytest.mark.parametrize(("dtype", "rows"), [("float32", 1), ("quint8", 1), ("hybrid", 2)])
def test_large_weights_are_read_in_streams_with_some_channels_left_over(
    each_set, monkeypatch, dtype, rows
):
    monkeypatch.setattr(planner, "_CACHED_BYTES", 0)
    for threads in (1, 2):
        assert_right(weighted_sum(FC, dtype, (rows, 67), (3403, 67)), threads=threads)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("splits", [False, True])
def test_half_vectors_are_used_only_where_full_ones_are_slower(monkeypatch, dtype, splits):
    monkeypatch.setenv("ONERT_CORE_ISA", SETS[0])
    monkeypatch.setenv("ONERT_CORE_CACHE_MIB", "0")
    monkeypatch.setattr(Target, "splits_vectors", splits)
    choices, choose = [], tiling.fastest.__wrapped__
    monkeypatch.setattr(product, "fastest", lambda *a: choices.append(choose(*a)) or choices[-1])
    assert_right(weighted_sum(CONV, dtype, (1, 9, 9, 3), (21, 3, 3, 3)))
    ((chosen, tile),) = choices
    assert (tile.lanes * chosen.dot.spread == 8) == splits


def test_weights_that_fit_float16_lose_nothing(each_set):
    assert_right(weighted_sum(FC, "float16", (1, 45), (35, 45)))


@pytest.mark.parametrize("last_bits", [0, 1 << 15])
def test_weights_that_fit_bfloat16_are_stored_in_half_the_bytes(each_set, last_bits):
    bits = np.random.default_rng(2).integers(0x0100, 0x7F00, (37, 45), np.uint32) << 16
    bits[::2] |= 1 << 31
    bits[-1, -1] |= last_bits
    net, weights = Net(), bits.view(np.float32)
    net(FC, fed("float32", (1, 45)), constant(weights))
    assert (len(net.plan().constants) < weights.nbytes) == (last_bits == 0)
    (got,) = oc.Runner(net.model(), backends=["cpu_llvm"]).run([np.eye(45, dtype="f4")[-1:]])
    np.testing.assert_array_equal(got[0], weights[:, -1])


@pytest.mark.parametrize(("rows", "units", "block_size"), [(1, 150, 32), (7, 21, 64), (1, 523, 48)])
def test_blockwise_weights_are_right(each_set, rows, units, block_size):
    rng = np.random.default_rng(2)
    scales = Quantization.of(rng.uniform(0.1, 1, (units, 3)).astype(np.float16), 0, 1, block_size)
    codes = rng.integers(-8, 8, (units, 3 * block_size))
    codes[0] = 7  # the greatest sums
    x = fed("float32", (rows, 3 * block_size))
    layer = node(FC, x, oc.Value.of("qint4", codes.shape, scales, codes), constant(np.ones(units)))
    assert_right(layer)
    assert_right(layer, arrays=[np.ones(x.shape, np.float32)])


@pytest.mark.parametrize("dtype", ["qint8", "hybrid"])
def test_four_bit_weights_are_right(each_set, small_cache, dtype):
    for rows, units in ((1, 70), (5, 70), (2, 900), (1, 1700)):
        layer = weighted_sum(FC, dtype, (rows, 77), (units, 77))
        x, weights, bias = layer.inputs
        weights = replace(weights, bits=4, data=weights.data >> 4)
        assert_right(replace(layer, inputs=(x, weights, bias)))


@pytest.mark.parametrize("is_constant", [True, False])
def test_volumes_are_convolved(is_constant):
    shape = (2, 3, 2, 5, 19)
    weights = constant(np.random.default_rng(2).normal(size=shape))
    x, strides = fed("float32", (1, 4, 5, 6, 5)), {"stride_d": 1, "stride_h": 2, "stride_w": 1}
    weights = weights if is_constant else fed("float32", shape)
    assert_right(node("CONV_3D", x, weights, padding="SAME", **strides))


@pytest.mark.parametrize("dtype", ["float32", "qint8"])
def test_weights_may_be_computed(each_set, dtype):
    assert_right(weighted_sum(MATMUL, dtype, (2, 5, 19), (2, 19, 21), constant=False))
    assert_right(weighted_sum(MATMUL, dtype, (2, 1, 35), (2, 37, 35), constant=False, adj_y=True))


@pytest.mark.parametrize("dtype", ["float32", "quint8"])
def test_few_rows_read_computed_weights_where_they_lie(each_set, dtype):
    assert_right(weighted_sum(FC, dtype, (7, 83), (14, 83), constant=False), threads=2)


@pytest.mark.parametrize(("terms", "scale"), [(16, 0.003), (600, 1e-5), (30_000, 1e-7)])
def test_computed_weights_round_right_at_the_ends_of_their_range(each_set, terms, scale):
    x = tensor("qint8", 20, terms, scale=1, zero_point=127)
    weights = tensor("qint8", terms, 20, scale=scale, zero_point=0)
    net = Net()
    net(MATMUL, x, weights, like=tensor("qint8", scale=1))
    codes = np.linspace(-128, 127, 20).astype(np.int8).repeat(terms).reshape(x.shape)
    assert_agrees(net.model(), [codes, codes.T.copy()])


def test_attention_heads_may_share_their_keys(each_set):
    keys, values = (2, 1, 21, 32), (2, 1, 21, 43)
    assert_right(weighted_sum(MATMUL, "float32", (2, 3, 3, 32), keys, constant=False, adj_y=True))
    assert_right(weighted_sum(MATMUL, "float32", (2, 3, 1, 21), values, constant=False))


def test_computed_weights_may_be_float16_and_lie_with_any_strides(each_set):
    x, stored = fed("float32", (2, 9)), fed("float16", (9, 5))
    turned = node("TRANSPOSE", stored, constant([1, 0], "int32"))
    rows, columns = np.arange(18, dtype=np.float32), np.arange(45, dtype=np.float16)
    rows, columns = rows.reshape(x.shape), columns.reshape(stored.shape)
    for nodes, weights in (
        ([node(FC, x, fed("float16", (5, 9)))], columns.T),
        ([turned, node(FC, x, *turned.outputs)], columns),
    ):
        model = model_bytes(nodes, inputs=[x, nodes[0].inputs[len(nodes) == 1]])
        (got,) = oc.Runner(model, backends=["cpu_llvm"]).run([rows, weights])
        np.testing.assert_array_equal(got, rows @ columns.astype(np.float32))


@pytest.mark.parametrize("dtype", ["qint8", "qint16"])
def test_sums_near_and_beyond_32_bits_are_right(each_set, dtype):
    layer = weighted_sum(CONV, dtype, (1, 2, 2, 600), (5, 1, 1, 600))
    x, weights, bias = layer.inputs
    weights = weights.holding(np.full_like(weights.data, 127))
    bias = bias.holding(np.full_like(bias.data, 2**31 - 2**24))
    out = replace(layer.outputs[0], quantization=Quantization.of(2**14 if x.dtype == "i1" else 128))
    layer = replace(layer, inputs=(x, weights, bias), outputs=(out,))
    assert_right(layer, arrays=[np.full(x.shape, np.iinfo(x.dtype).max, x.dtype)])


@pytest.mark.parametrize("dtype", ["float32", "qint8"])
@pytest.mark.parametrize("operand", [(1, 4, 8, 8), (8,), (4, 1, 1), ()], ids=str)
def test_fused_operands_stay_with_their_results_when_pixels_are_joined(dtype, operand):
    for op, weights in ((CONV, (8, 1, 1, 8)), (DEPTHWISE, (1, 3, 3, 8))):
        layer = weighted_sum(op, dtype, (1, 4, 8, 8), weights)
        other = replace(layer.outputs[0], shape=operand, name="other")
        model = model_bytes([layer, node("ADD", *layer.outputs, other)])
        rng = np.random.default_rng(3)
        arrays = [random_array(value, rng) for value in (layer.inputs[0], other)]
        got, wanted = (
            oc.Runner(model, backends=[b]).run(arrays) for b in ("cpu_llvm", "cpu_numpy")
        )
        np.testing.assert_allclose(got[0], wanted[0], atol=1e-4)


def test_a_decline_gives_its_reason():
    layer = weighted_sum(TRANSPOSED, "float32", (1, 4, 4, 8), (2, 3, 3, 8), constant=False)
    with pytest.raises(oc.Error, match="its weights or its bias are not constant"):
        oc.Runner(model_bytes([layer]), backends=["cpu_llvm"])


@pytest.mark.parametrize("dtype", ["float32", "qint8", "hybrid"])
def test_each_constant_matrix_has_its_own_offsets(dtype):
    assert_right(weighted_sum(MATMUL, dtype, (2, 1, 3, 7), (3, 7, 5)))
    assert_right(weighted_sum(CONV, dtype, (1, 3, 3, 12), (6, 2, 2, 4)))


@pytest.mark.parametrize("zero_point", [0, 128, 255])
def test_uint8_weights_may_have_any_zero_point(each_set, zero_point):
    layer = weighted_sum(FC, "quint8", (2, 40), (9, 40))
    x, weights, bias = layer.inputs
    weights = replace(weights, quantization=Quantization.of(weights.scale, zero_point))
    out = replace(layer.outputs[0], quantization=Quantization.of(1, 128))
    assert_right(replace(layer, inputs=(x, weights, bias), outputs=(out,)))


def test_a_nan_reaches_only_the_windows_that_hold_it(each_set):
    layer = weighted_sum(CONV, "float32", (1, 6, 12, 7), (2, 3, 3, 7), padding="VALID")
    x = np.ones((1, 6, 12, 7), np.float32)
    x[0, 3, 5, 0] = np.nan
    wanted = np.zeros((1, 4, 10, 2), bool)
    wanted[0, 1:4, 3:6] = True
    (got,) = oc.Runner(model_bytes([layer]), backends=["cpu_llvm"]).run([x])
    np.testing.assert_array_equal(np.isnan(got), wanted)


@pytest.mark.parametrize("scale", [2**-1, 2**-3, 3 * 2**-5, 0.0123, 1, 2.5])
def test_ties_round_as_the_reference_does(each_set, scale):
    unit = Quantization.of(1, 0)
    x = oc.Value.of("qint8", (1, 16, 16, 1), unit)
    weights = oc.Value.of("qint8", (4, 1, 1, 1), Quantization.of(scale), np.array([1, -1, 2, 5]))
    layer = node(CONV, x, weights, constant(np.zeros(4), "int32"), stride_h=1, stride_w=1)
    assert_right(layer, arrays=[np.arange(-128, 128, dtype=np.int8).reshape(x.shape)])


@pytest.mark.parametrize(("zero_point", "activation"), [(9, "NONE"), (-128, "RELU")])
@pytest.mark.parametrize("exponents", [(-8, 0), (-15, -8)])
@pytest.mark.parametrize("op", [CONV, FC])
def test_sums_beside_every_step_round_right(op, zero_point, activation, exponents):
    """A channel's bias puts a random step among its 256 neighbouring sums."""
    rng, count = np.random.default_rng(4), 1000
    scales = 2 ** rng.uniform(*exponents, count).astype(np.float32)
    if op == CONV:  # these have exact ties
        scales[::9] = 2 ** np.ceil(np.log2(scales[::9]) - 0.5).clip(exponents[0], -1)
    steps = rng.integers(-128, 127, count) - zero_point + 0.5
    x = oc.Value.of("qint8", (1, 16, 16, 1), Quantization.of(1, 0))
    units, shape = Quantization.of(scales, 0, 0), (count, 1, 1, 1)[: 4 if op == CONV else 2]
    weights = oc.Value.of("qint8", shape, units, np.ones(count))
    bias = oc.Value.of("int32", (count,), units, steps / scales)
    options = {"stride_h": 1, "stride_w": 1} if op == CONV else {}
    layer = node(op, x, weights, bias, fused_activation_function=activation, **options)
    out = replace(layer.outputs[0], quantization=Quantization.of(1, zero_point))
    codes = np.arange(-128, 128, dtype=np.int8).reshape(x.shape)
    assert_right(replace(layer, outputs=(out,)), arrays=[codes])


@pytest.mark.parametrize("dtype", ["float32", "quint8"])
def test_threads_share_a_layer(dtype):
    assert_right(weighted_sum(CONV, dtype, (1, 21, 21, 24), (40, 3, 3, 24)), threads=2)
    assert_right(weighted_sum(FC, dtype, (3, 512), (600, 512)), threads=2)
    assert_right(weighted_sum(DEPTHWISE, dtype, (1, 31, 30, 48), (1, 3, 3, 48)), threads=2)
    assert_right(weighted_sum(DEPTHWISE, dtype, (1, 1, 500, 48), (1, 1, 9, 48)), threads=2)
