"""Files that LiteRT runs, although they are not what a converter writes today.

The models are built with LiteRT's own schema. Each expected value is what LiteRT 2.4.1 gives.
"""

import flatbuffers
import numpy as np
import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.formats import write_model
from onert_core.plugin import registry
from onert_core.spec.op import signatures_by_dtype
from onert_core.verify.op_cases import seeded_cases
from support import control_flow

fb = pytest.importorskip("ai_edge_litert.schema_py_generated")

BACKENDS = ["cpu_numpy", "cpu_llvm", "cpu_torch"]


def tensor(shape, kind="FLOAT32", data=None, scale=None):
    made = fb.TensorT(shape=shape, type=getattr(fb.TensorType, kind))
    if scale is not None:
        scales = np.atleast_1d(scale).tolist()
        made.quantization = fb.QuantizationParametersT(scale=scales, zeroPoint=[0] * len(scales))
    made.data = data
    return made


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def model(tensors, ops, inputs):
    """`ops` holds a name and input indices for each op. Only SHAPE gets an options table."""
    made = fb.ModelT(version=3, buffers=[fb.BufferT()], operatorCodes=[])
    graph = fb.SubGraphT(tensors=tensors, inputs=inputs, operators=[])
    for item in tensors:
        if item.data is not None:
            item.buffer = len(made.buffers)
            made.buffers.append(fb.BufferT(data=item.data.ravel().view(np.uint8)))
    for name, read, written in ops:
        code = getattr(fb.BuiltinOperator, name)
        graph.operators.append(fb.OperatorT(len(made.operatorCodes), read, [written]))
        if name == "SHAPE":
            graph.operators[-1].builtinOptionsType = fb.BuiltinOptions.ShapeOptions
            graph.operators[-1].builtinOptions = fb.ShapeOptionsT(fb.TensorType.INT32)
        made.operatorCodes.append(fb.OperatorCodeT(min(code, 127), builtinCode=code))
    graph.outputs, made.subgraphs = graph.operators[-1].outputs, [graph]
    return packed(made)


def run(content, *inputs, backend="cpu_numpy"):
    if backend == "cpu_torch":
        pytest.importorskip("torch")
    return oc.Runner(content, backends=backend).run(list(inputs))[0]


def with_result_shapes(content, shape):
    """The model with a wrong shape declared for every tensor whose shape LiteRT works out."""
    edited = fb.ModelT.InitFromPackedBuf(content)
    for index, graph in enumerate(edited.subgraphs):
        written = [i for op in graph.operators or () if op.outputs is not None for i in op.outputs]
        for position in [*written, *(graph.inputs if index and graph.inputs is not None else ())]:
            graph.tensors[position].shape, graph.tensors[position].shapeSignature = shape, None
    return packed(edited)


def assert_same_results(content, other, inputs):
    expected, found = (oc.Runner(m, backends="cpu_numpy").run(inputs) for m in (content, other))
    for wanted, got in zip(expected, found, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_no_op_trusts_the_declared_shapes_of_its_results():
    for name, spec in registry.all_specs().items():
        # The shape of this one op's result is given nowhere else.
        is_builtin = hasattr(fb.BuiltinOperator, name) and name != "STABLEHLO_RNG_BIT_GENERATOR"
        if is_builtin and not spec.run_by_core and not spec.random:
            (case,) = seeded_cases(spec, next(iter(signatures_by_dtype(spec))), 1)
            content = write_model(case.graph)
            assert_same_results(content, with_result_shapes(content, [7, 1, 5]), case.feeds)


@pytest.mark.parametrize("shape", [[], [0], [3, 1, 1, 1, 2]], ids=str)
@pytest.mark.parametrize(
    "content",
    [
        MODEL.read_bytes(),
        control_flow.count_to(3),
        control_flow.branch(),
        control_flow.accumulator(),
    ],
    ids=["network", "loop", "branch", "variable"],
)
def test_a_model_with_wrong_declared_shapes_gives_the_same_results(content, shape):
    inputs = [np.ones(v.shape, v.dtype) for v in oc.Runner(content).inputs]
    assert_same_results(content, with_result_shapes(content, shape), inputs)


def test_a_declared_shape_above_the_limit_is_ignored_if_an_op_replaces_it():
    content = model([tensor([1]), tensor([2**20, 2**20])], [("NEG", [0], 1)], [0])
    assert run(content, np.float32([5])).tolist() == [-5]


def test_reshape_takes_a_computed_shape_that_is_declared_as_a_scalar():
    tensors = [tensor([2, 3]), tensor([6]), tensor([], "INT32"), tensor([2, 3])]
    content = model(tensors, [("SHAPE", [0], 2), ("RESHAPE", [1, 2], 3)], [0, 1])
    result = run(content, np.ones((2, 3), np.float32), np.arange(6, dtype=np.float32))
    assert result.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_per_channel_scales_are_checked_against_the_real_shape():
    def quantize(scales):
        content = model(
            [tensor([2, 1]), tensor([], "INT8", scale=scales)], [("QUANTIZE", [0], 1)], [0]
        )
        return run(content, np.float32([[4], [4]]))

    assert quantize([1, 2]).tolist() == [[4], [2]]
    with pytest.raises(oc.ModelError, match="2 channels on axis 0 but 3 scales"):
        quantize([1, 2, 3])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("op", ["SELECT", "SELECT_V2"])
@pytest.mark.parametrize(
    ("condition", "values", "result"), [((), (1,), ()), ((1,), (), (1, 1)), ((1, 1), (1, 1), (1,))]
)
def test_select_of_single_values_keeps_the_declared_shape(backend, op, condition, values, result):
    tensors = [tensor(condition, "BOOL"), tensor(values), tensor(values), tensor(result)]
    inputs = np.full(condition, True), np.full(values, 8, "f"), np.full(values, 2, "f")
    found = run(model(tensors, [(op, [0, 1, 2], 3)], [0, 1, 2]), *inputs, backend=backend)
    assert (found.shape, found.item()) == (result, 8)


def test_an_absent_options_table_means_zeros():
    # The schema's default for pot_scale_int16 is true, which would give [2, 10, -6].
    codes = [tensor([3], "INT16", scale=2.0**-shift) for shift in (9, 11, 9)]
    content = model(codes, [("ADD", [0, 1], 2)], [0, 1])
    assert run(content, np.int16([3, 11, -7]), np.int16([-2, -2, 2])).tolist() == [3, 11, -7]


def test_an_absent_options_table_is_named_when_zeros_are_invalid():
    tensors = [tensor([1, 2, 2, 1]) for _ in range(3)]
    with pytest.raises(oc.ModelError, match=r"table \(Pool2DOptions\) is missing"):
        oc.Runner(model(tensors, [("NEG", [0], 1), ("MAX_POOL_2D", [1], 2)], [0]))


@pytest.mark.parametrize(("third", "filler"), [(-1, 0), (3, 9)])
def test_pad_takes_a_third_input(third, filler):
    margins, value = tensor([1, 2], "INT32", np.int32([2, 0])), tensor([], data=np.float32([9]))
    content = model(
        [tensor([1]), margins, tensor([3]), value], [("PAD", [0, 1, third], 2)], [0, -1]
    )
    assert run(content, np.float32([5])).tolist() == [filler, filler, 5]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_uint8_embedding_table_gives_float16(backend):
    table = tensor([2, 2], "UINT8", np.uint8([3, 1, 4, 255]), 0.25)
    tensors = [tensor([1], "INT32"), table, tensor([1, 2], "FLOAT16")]
    content = model(tensors, [("EMBEDDING_LOOKUP", [0, 1], 2)], [0])
    backends = [backend, "cpu_numpy"] if backend == "cpu_llvm" else backend
    assert run(content, np.int32([1]), backend=backends).tolist() == [[1, -0.25]]


@pytest.mark.parametrize(
    "unused",
    [
        tensor([], "VARIANT"),
        tensor([2], "FLOAT8_E5M2"),
        tensor([1] * 17),
        tensor([2], "INT8", scale=0),
    ],
)
def test_a_tensor_that_no_op_uses_can_be_anything(unused):
    content = model([tensor([1]), unused, tensor([1])], [("NEG", [0], 2)], [0])
    assert run(content, np.float32([5])).tolist() == [-5]


def test_a_buffer_may_be_longer_than_its_tensor():
    addend = tensor([2], data=np.arange(1, 100, dtype=np.float32))
    content = model([tensor([2]), addend, tensor([2])], [("ADD", [0, 1], 2)], [0])
    assert run(content, np.float32([10, 20])).tolist() == [11, 22]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("source", ["float32", "float16", "float64"])
@pytest.mark.parametrize("target", ["int8", "uint16", "int32", "uint32", "int64"])
def test_cast_turns_nan_into_the_greatest_integer(backend, source, target):
    tensors = [tensor([3], source.upper()), tensor([3], target.upper())]
    content = model(tensors, [("CAST", [0], 1)], [0])
    found = run(content, np.array([np.nan, -np.nan, 5], source), backend=backend)
    assert found.tolist() == [np.iinfo(target).max] * 2 + [5]
