"""ONNX Runtime, with no fusions, is the oracle. Scales are powers of two, so ties are common."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onert_core as oc
from onert_core.formats import read_model
from support.onnx_text import assert_same, onnx_runtime, runner

BACKENDS = ["cpu_numpy", "cpu_llvm", "cpu_torch"]
MICROSOFT = "com.microsoft"
U8, I8 = np.uint8, np.int8
ZERO = I8(0)


class Builder:
    def __init__(self):
        self.nodes, self.inputs, self.constants, self.arrays = [], [], [], []
        self.random = np.random.default_rng(0)

    def codes(self, dtype, shape, reach=None):
        limits = np.iinfo(dtype)
        low, high = (-reach, reach) if reach else (limits.min, limits.max)
        return self.random.integers(low, high + 1, shape).astype(dtype)

    def input(self, array):
        name, kind = f"x{len(self.inputs)}", helper.np_dtype_to_tensor_dtype(array.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, kind, array.shape))
        self.arrays.append(array)
        return name

    def name(self, operand):
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand, np.float32 if isinstance(operand, float) else None)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, op_type, *operands, **attributes):
        name = f"{op_type}{len(self.nodes)}"
        inputs = [*map(self.name, operands)]
        self.nodes.append(helper.make_node(op_type, inputs, [f"{name}_y"], name, **attributes))
        return f"{name}_y"

    def activation(self, dtype, shape, scale=0.5):
        """An input, as it comes out of a QuantizeLinear and a DequantizeLinear."""
        real = self.input((self.codes(I8, shape) * scale / 2).astype(np.float32))
        zero = dtype(100 if dtype is U8 else -9)
        return self.op(
            "DequantizeLinear", self.op("QuantizeLinear", real, scale, zero), scale, zero
        )

    def weights(self, shape, axis=None, zero=ZERO):
        scales = np.float32(2.0 ** -self.random.integers(1, 3, () if axis is None else shape[axis]))
        codes = (self.codes(I8, shape, 3).astype(int) + zero).astype(zero.dtype)
        zeros = np.full(np.shape(scales), zero)
        return self.op("DequantizeLinear", codes, scales, zeros, axis=axis or 0), scales

    def bias(self, count, scales):
        return self.op("DequantizeLinear", self.codes(np.int32, count, 50), scales / 2, axis=0)

    def model(self, *outputs):
        ends = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, ends, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def check(self, output, backend="cpu_numpy", **tolerance):
        """Returns the op and the dtype of all that ran."""
        model = self.model(output)
        opened = runner(model, backend)
        assert_same(opened.run(self.arrays), onnx_runtime(model, self.arrays), **tolerance)
        return [f"{p.op}:{p.dtype}" for p in opened.placement if p.backend == backend]


def conv(b, dtype, shape=(5, 4, 3, 3), axis=0, zero=ZERO, **attributes):
    x, (weights, scales) = (
        b.activation(dtype, (2, 4, 6, 7)[: len(shape)]),
        b.weights(shape, axis, zero),
    )
    return b.op("Conv", x, weights, b.bias(shape[0], scales), **attributes)


def conv_transpose(b, dtype):
    x, (weights, scales) = b.activation(dtype, (1, 4, 3, 5)), b.weights((4, 3, 3, 3), 1)
    return b.op("ConvTranspose", x, weights, b.bias(3, scales), strides=[2, 2], pads=[1, 0, 0, 1])


def gemm(b, dtype):
    x, (weights, scales) = b.activation(dtype, (9, 6)), b.weights((5, 9), 0)
    return b.op("Gemm", x, weights, b.bias(5, scales), transA=1, transB=1)


def of_two(op_type, first=(3, 40), second=(40,), scale=0.25, **attributes):
    def build(b, dtype):
        return b.op(
            op_type, b.activation(dtype, first), b.activation(dtype, second, scale), **attributes
        )

    return build


def of_one(op_type, *operands, **attributes):
    return lambda b, t: b.op(op_type, b.activation(t, (1, 3, 8, 8)), *operands, **attributes)


GROUPS = {
    "padded": ("CONV_2D", lambda b, t: conv(b, t, pads=[1, 2, 0, 1], strides=[2, 1])),
    "grouped": ("CONV_2D", lambda b, t: conv(b, t, (6, 2, 3, 3), group=2, dilations=[2, 1])),
    "one axis": ("CONV_2D", lambda b, t: conv(b, t, (5, 4, 3), None, U8(201))),
    "depthwise": ("DEPTHWISE_CONV_2D", lambda b, t: conv(b, t, (8, 1, 3, 3), group=4)),
    "clipped": ("CONV_2D", lambda b, t: b.op("Clip", conv(b, t), -5.0, 21.0)),
    "transposed": ("TRANSPOSE_CONV", conv_transpose),
    "gemm": ("FULLY_CONNECTED", gemm),
    "dense": (
        "FULLY_CONNECTED",
        lambda b, t: b.op("MatMul", b.activation(t, (2, 7, 9)), b.weights((9, 5), 1)[0]),
    ),
    "attention": ("BATCH_MATMUL", of_two("MatMul", (2, 9, 4), (2, 4, 9), 2.0**-4)),
    "add": ("ADD", of_two("Add")),
    "sub": ("SUB", of_two("Sub")),
    "mul": ("MUL", of_two("Mul", scale=2.0**-4)),
    "concat": ("CONCATENATION", of_two("Concat", second=(3, 5), axis=1)),
    "relu": ("RELU", of_one("Relu")),
    "leaky": ("LEAKY_RELU", of_one("LeakyRelu", alpha=0.5)),
    "tanh": ("TANH", of_one("Tanh")),
    "max pool": ("MAX_POOL_2D", of_one("MaxPool", kernel_shape=[3, 3], pads=[2, 0, 1, 1])),
    "pad": ("PAD", of_one("Pad", [0, 0, 1, 2, 0, 0, 0, 1])),
    "resize": ("RESIZE_NEAREST_NEIGHBOR", of_one("Resize", "", np.float32([1, 1, 2, 2]))),
    "mean": ("MEAN", lambda b, t: b.op("GlobalAveragePool", b.activation(t, (4, 33, 2, 1)))),
    "rescaled average": ("AVERAGE_POOL_2D:float32", of_one("AveragePool", kernel_shape=[2, 2])),
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("case", GROUPS)
def test_a_qdq_group_runs_as_a_quantized_op_and_rounds_ties_to_even(case, backend):
    wanted, build = GROUPS[case]
    for dtype in (U8,) if backend == "cpu_llvm" else (U8, I8):
        b = Builder()
        ran = b.check(
            b.op("QuantizeLinear", build(b, dtype), 2.0, dtype(121 if dtype is U8 else 3)), backend
        )
        assert {wanted, f"{wanted}:qint8", f"{wanted}:quint8"} & set(ran)


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_average_pool_that_keeps_its_scale_rounds_ties_to_even(backend):
    b = Builder()
    pooled = of_one("AveragePool", kernel_shape=[2, 2], pads=[0, 0, 1, 1])(b, I8)
    assert "AVERAGE_POOL_2D:qint8" in b.check(b.op("QuantizeLinear", pooled, 0.5, I8(-9)), backend)


def test_a_group_is_one_node_that_keeps_its_protos_and_has_quantized_ends():
    b = Builder()
    model = b.model(b.op("QuantizeLinear", conv(b, U8), 2.0, U8(7)))
    first, group = read_model(model.SerializeToString()).main.nodes
    assert (first.op, group.op, group.name) == ("ai.onnx.QuantizeLinear", "ai.onnx.Conv", "Conv4")
    assert [value.kind for value in group.inputs[:3]] == ["quint8", "qint8", "int32"]
    assert (group.outputs[0].scale, group.outputs[0].zero_point) == (2, 7)
    assert [source.proto for source in group.options.group.sources] == list(model.graph.node)[1:]


def test_a_float_result_that_is_also_an_output_is_not_rounded():
    b = Builder()
    real = conv(b, I8)
    model = b.model(real, b.op("QuantizeLinear", real, 2.0, I8(0)))
    assert_same(runner(model, "cpu_numpy").run(b.arrays), onnx_runtime(model, b.arrays))


def test_uint8_activations_with_int8_weights_change_sign_only_at_the_ends():
    b = Builder()
    x = conv(b, U8, (4, 4, 1, 1))
    for layer in (lambda x: b.op("MaxPool", x, kernel_shape=[2, 2]), lambda x: b.op("Add", x, x)):
        x = layer(b.op("DequantizeLinear", b.op("QuantizeLinear", x, 2.0, U8(90)), 2.0, U8(90)))
    ran = b.check(b.op("QuantizeLinear", x, 4.0, U8(90)))
    assert [each for each in ran if "QUANTIZE" in each] == ["QUANTIZE:float32", "QUANTIZE:qint8"]


@pytest.mark.parametrize("bias", [np.float32([1, -2, 0.5, 3, 0]), np.float32([0.06] * 5)])
def test_a_float_bias_gives_the_codes_of_the_definition(bias):
    b = Builder()
    real = b.op("Conv", b.activation(I8, (1, 4, 6, 6)), b.weights((5, 4, 1, 1), 0)[0], bias)
    b.check(b.op("QuantizeLinear", real, 1.0, I8(0)))


@pytest.mark.parametrize(("room", "dtype"), [(2 * 100 * 255, "qint8"), (1000, "float32")])
def test_a_huge_bias_stays_in_integers_if_the_sum_cannot_overflow(room, dtype):
    b = Builder()
    x = b.op("DequantizeLinear", b.input(np.full((1, 2, 1, 1), 127, I8)), 1.0, ZERO)
    weights = b.op("DequantizeLinear", np.full((1, 2, 1, 1), 100, I8), 1.0, ZERO)
    bias = b.op("DequantizeLinear", np.int32([2**31 - 1 - room]), 1.0)
    result = b.op("QuantizeLinear", b.op("Conv", x, weights, bias), 2.0**25, ZERO)
    opened = runner(b.model(result), "cpu_numpy")
    assert opened.run(b.arrays)[0].item() == 64  # about 2^31 / 2^25
    assert [placed.dtype for placed in opened.placement if placed.op == "CONV_2D"] == [dtype]


def qlinear_operand(b, shape, scale=0.5):
    return b.input(b.codes(U8, shape)), scale, U8(120)


def microsoft(op_type, count, result=2.0, shape=(1, 3, 4, 4), **attributes):
    def build(b):
        operands = [each for _ in range(count) for each in qlinear_operand(b, shape)]
        return b.op(op_type, *operands, result, U8(0), domain=MICROSOFT, **attributes)

    return build


def stored(b, shape, count):
    return b.codes(I8, shape, 3), np.float32([0.5, 0.25] * count)[:count], np.zeros(count, I8)


QLINEAR = {
    "conv": lambda b: b.op(
        "QLinearConv",
        *qlinear_operand(b, (1, 3, 5, 5)),
        *stored(b, (4, 3, 2, 2), 4),
        *(4.0, U8(128), b.codes(np.int32, 4, 99)),
        pads=[1, 1, 1, 1],
    ),
    "matmul": lambda b: b.op(
        "QLinearMatMul", *qlinear_operand(b, (2, 9, 6)), *stored(b, (6, 5), 5), 2.0, U8(128)
    ),
    "gemm": lambda b: b.op(
        "QGemm",
        *qlinear_operand(b, (9, 6)),
        *stored(b, (5, 6), 5),
        *(b.codes(np.int32, 5, 99), 2.0, U8(128)),
        transB=1,
        domain=MICROSOFT,
    ),
    "float gemm": lambda b: b.op(
        "QGemm",
        *qlinear_operand(b, (9, 6)),
        *stored(b, (6, 5), 5),
        b.codes(np.int32, 5, 99),
        alpha=0.5,
        domain=MICROSOFT,
    ),
    "concat": lambda b: b.op(
        "QLinearConcat",
        *(1.0, U8(30), *qlinear_operand(b, (2, 9)), *qlinear_operand(b, (3, 9), 2.0)),
        axis=0,
        domain=MICROSOFT,
    ),
    "add": microsoft("QLinearAdd", 2),
    "mul": microsoft("QLinearMul", 2, 8.0),
    "sigmoid": microsoft("QLinearSigmoid", 1, 2.0**-8),
    "leaky": microsoft("QLinearLeakyRelu", 1, alpha=0.25),
    "softmax": microsoft("QLinearSoftmax", 1, 2.0**-8, axis=1, opset=13),
    "pool": microsoft("QLinearAveragePool", 1, 0.25, kernel_shape=[2, 2], channels_last=1),
    "global pool": microsoft("QLinearGlobalAveragePool", 1, 0.125, channels_last=0),
}


@pytest.mark.parametrize("case", QLINEAR)
def test_qlinear_ops_agree_with_onnx_runtime(case):
    b = Builder()
    b.check(QLINEAR[case](b))


@pytest.mark.parametrize("backend", BACKENDS)
def test_integer_products_take_zero_points_at_run_time_and_use_an_int8_kernel(backend):
    b = Builder()
    x, zero = b.input(b.codes(U8, (2, 4, 6, 5))), b.input(np.array(77, U8))
    window = {"group": 2, "pads": [1, 0, 2, 1], "strides": [2, 1], "dilations": [1, 2]}
    convolved = b.op("ConvInteger", x, b.codes(U8, (6, 2, 3, 2)), zero, U8(140), **window)
    multiplied = b.op("MatMulInteger", x, b.codes(I8, (5, 3), 60), zero, b.codes(I8, 3, 9))
    for output in (convolved, multiplied):
        assert "BATCH_MATMUL:int8" in b.check(output, backend)


def test_a_dynamically_quantized_product_agrees():
    b = Builder()
    x = b.input(b.random.normal(size=(3, 16)).astype(np.float32))
    operands = b.codes(I8, (16, 5), 60), 0.01, I8(2), np.float32(range(5))
    assert "BATCH_MATMUL:int8" in b.check(
        b.op("DynamicQuantizeMatMul", x, *operands, domain=MICROSOFT)
    )


@pytest.mark.parametrize("shape", [(2,), (2, 16)])
def test_a_dynamically_quantized_lstm_agrees(shape):
    b = Builder()
    x, bias = (b.random.normal(size=size).astype(np.float32) for size in ((5, 2, 6), (2, 32)))
    weights = b.codes(I8, (2, 6, 16), 60), b.codes(I8, (2, 4, 16), 60)
    parameters = b.random.uniform(0.01, 0.02, shape).astype(np.float32), np.zeros(shape, I8)
    operands = b.input(x), *weights, bias, *[""] * 4, *parameters, *parameters
    sizes = {"hidden_size": 4, "direction": "bidirectional"}
    ran = b.check(b.op("DynamicQuantizeLSTM", *operands, domain=MICROSOFT, **sizes))
    assert "BATCH_MATMUL:int8" in ran


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize(("level", "dtype", "error"), [(0, "float32", 1e-4), (4, "hybrid", 0.25)])
def test_matmul_n_bits_quantizes_its_input_if_allowed(level, dtype, error, has_zero_points):
    b = Builder()
    x = b.input(b.random.normal(size=(2, 3, 96)).astype(np.float32))
    operands = [b.codes(U8, (5, 3, 16)), b.random.uniform(-0.2, 0.2, 15).astype(np.float32)]
    operands += [b.codes(U8, 10)] * has_zero_points
    sizes = {"K": 96, "N": 5, "bits": 4, "block_size": 32, "accuracy_level": level}
    product = b.op("MatMulNBits", x, *operands, domain=MICROSOFT, **sizes)
    assert f"FULLY_CONNECTED:{dtype}" in b.check(product, "cpu_llvm", atol=error)


def test_a_qlinear_op_without_its_scales_is_refused_by_name():
    b = Builder()
    model = b.model(b.op("QLinearAdd", *qlinear_operand(b, (4,)), domain=MICROSOFT))
    with pytest.raises(oc.ModelError, match=r"QLinearAdd0.*input 3 is missing"):
        runner(model, "cpu_numpy").run(b.arrays)


@pytest.mark.parametrize(
    ("count", "depth", "problem"),
    [(2, 16, '"scales" is missing'), (7, 16, "at most 6"), (3, "16", '"K" must be INT')],
)
def test_a_malformed_microsoft_op_is_refused_with_the_cause(count, depth, problem):
    b = Builder()
    x = b.input(np.ones(16, np.float32))
    model = b.model(b.op("MatMulNBits", *[x] * count, K=depth, domain=MICROSOFT))
    with pytest.raises(oc.ModelError, match=problem):
        runner(model, "cpu_numpy")


def test_diff_finds_a_bug_in_an_int8_kernel_and_names_the_onnx_node():
    buggy = oc.Backend("buggy")

    @buggy.kernel("CONV_2D", dtypes=["qint8"])
    def without_bias(node):
        run = oc.kernel_for(node)
        return lambda x, weights, bias: run(x, weights, bias * 0)

    b = Builder()
    model = b.model(b.op("QuantizeLinear", conv(b, U8), 2.0, U8(128))).SerializeToString()
    report = oc.diff(model, [buggy], inputs=[b.arrays])
    (wrong,) = (op for op in report.backends["buggy"].ops if op.verdict.failed)
    assert (wrong.op, wrong.origin) == ("CONV_2D", 'op 4 (ai.onnx.Conv "Conv4")')


def three_layers(quantize, coarsened=None):
    b = Builder()
    x = b.input(b.random.uniform(-1, 1, (1, 8, 6, 6)).astype(np.float32))

    def rounded(x):
        if not quantize:
            return x
        return b.op("DequantizeLinear", b.op("QuantizeLinear", x, 0.02, U8(128)), 0.02, U8(128))

    for layer in range(3):
        weights = b.random.uniform(-0.2, 0.2, (8, 8, 3, 3)).astype(np.float32)
        if quantize:
            scale = 0.15 if layer == coarsened else 0.2 / 127
            weights = b.op("DequantizeLinear", np.rint(weights / scale).astype(I8), scale)
        x = b.op("Conv", rounded(x), weights, pads=[1] * 4)
        b.nodes[-1].name = f"layer{layer}"
        x = b.op("Relu", x)
    return b.model(rounded(x)).SerializeToString()


@pytest.mark.parametrize("layer", range(3))
def test_compare_names_the_layer_whose_weights_were_coarsened(layer):
    report = oc.compare(three_layers(False), three_layers(True, layer))
    worst = next(found for found in report.layers if found.index == report.worst)
    assert f"layer{layer}" in worst.name
    assert "coarse weights" in {cause.kind for cause in worst.causes}
