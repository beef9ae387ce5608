"""Files are written and edited here with LiteRT's own schema, which is independent of ours."""

import flatbuffers
import numpy as np
import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.formats import read_model, write_model
from onert_core.formats.tflite import schema
from support import add_then_maximum, constant, control_flow, fed, model_bytes, node

fb = pytest.importorskip("ai_edge_litert.schema_py_generated")


def edited(content, edit):
    model = fb.ModelT.InitFromPackedBuf(content)
    edit(model, model.subgraphs[0].tensors, model.subgraphs[0].operators)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def setting(pick, **fields):
    return lambda *parts: vars(pick(*parts)).update(fields)


def public(enum):
    return {name: code for name, code in vars(enum).items() if not name.startswith("_")}


def test_our_dialect_has_litert_s_codes():
    assert schema.TFLITE.type_codes() == public(fb.TensorType)
    assert public(fb.BuiltinOperator).items() <= schema.codes("BuiltinOperator").items()
    details = schema.TFLITE.quantization_details
    assert details["blockwise"] == fb.QuantizationDetails.BlockwiseQuantization
    assert details["multi-axis"] == fb.QuantizationDetails.MultiAxisQuantization


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (add_then_maximum()[:100], "cut off"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04" + bytes(40), "zip is cut off"),
        (bytes(64), r"not a model in a known format \(tflite, circle, nnpackage"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named_for_what_they_are(content, message):
    with pytest.raises(oc.ModelError, match=message):
        oc.Runner(content)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (setting(lambda m, t, o: t[1], shape=[9]), "tensor 1 .*too short"),
        (setting(lambda m, t, o: t[1], buffer=99), "buffer 99"),
        (setting(lambda m, t, o: t[1], buffer=0), "never written"),
        (setting(lambda m, t, o: t[0], shape=[1] * 17), "rank 17"),
        (setting(lambda m, t, o: t[0], shape=[2**20, 2**20]), "limit of 4 GiB"),
        (setting(lambda m, t, o: t[0], type=fb.TensorType.FLOAT8_E5M2), "FLOAT8_E5M2"),
        (setting(lambda m, t, o: t[0], type=fb.TensorType.INT32), r"op 0 \(ADD\).*int32, float32"),
        (setting(lambda m, t, o: t[1], externalBuffer=1), "external_buffer"),
        (setting(lambda m, t, o: t[1], externalBuffer=256), "external_buffer"),
        (setting(lambda m, t, o: t[1], externalBuffer=2**31), "external_buffer"),
        (setting(lambda m, t, o: o[0], inputs=[0, 4]), "cycle"),
        (setting(lambda m, t, o: o[0], inputs=[0, 77]), "tensor 77"),
        (setting(lambda m, t, o: o[0], opcodeIndex=9), "op code 9"),
        (setting(lambda m, t, o: o[0].builtinOptions, fusedActivationFunction=99), "activation"),
        (setting(lambda m, t, o: m.buffers[1], offset=10**6, size=4), "cut off"),
    ],
)
def test_a_broken_model_names_the_op_or_tensor_at_fault(edit, message):
    with pytest.raises(oc.Error, match=message):
        oc.Runner(edited(add_then_maximum(), edit))


def test_newer_fields_are_refused_and_never_misread():
    def multi_axis(model, tensors, operators):
        tensors[1].quantization.detailsType = fb.QuantizationDetails.MultiAxisQuantization
        tensors[1].quantization.details = fb.MultiAxisQuantizationT()

    with pytest.raises(oc.Unsupported, match="multi-axis"):
        read_model(edited(MODEL.read_bytes(), multi_axis))
    quant_spec = setting(lambda m, t, o: o[7].builtinOptions, quantSpec=[1])
    with pytest.raises(oc.Unsupported, match="quant_spec"):
        read_model(edited(MODEL.read_bytes(), quant_spec))


def test_every_missing_op_is_listed():
    def rename(model, tensors, operators):
        for code, name in zip(model.operatorCodes, ("FlexAddV2", "Vendor"), strict=True):
            code.builtinCode = code.deprecatedBuiltinCode = fb.BuiltinOperator.CUSTOM
            code.customCode = name

    with pytest.raises(oc.Unsupported, match=r"FlexAddV2 \(1x\), Vendor \(1x\).*register_ops"):
        read_model(edited(add_then_maximum(), rename))


def test_a_subgraph_that_calls_itself_is_refused():
    recursion = setting(lambda m, t, o: o[0].builtinOptions, thenSubgraphIndex=0)
    with pytest.raises(oc.ModelError, match="calls itself"):
        read_model(edited(control_flow.branch(), recursion))


def test_deep_nesting_is_refused():
    graph = control_flow.unary("ADD", 1)
    for _ in range(40):
        ends = [fed("float32", (2,))], [fed("float32", (2,))]
        graph = oc.Graph.cut([control_flow.core_node("CALL", *ends, [graph])])
    with pytest.raises(oc.ModelError, match="nest deeper"):
        read_model(write_model(graph))


def test_a_large_buffer_outside_the_flatbuffer_is_read(tmp_path):
    weights = np.arange(1000, dtype=np.float32)

    def move_out(model, tensors, operators):
        tensors[1].shape = [weights.size, 1]
        vars(model.buffers[1]).update(data=None, offset=4096, size=weights.nbytes)

    path = tmp_path / "model.tflite"
    path.write_bytes(edited(add_then_maximum(), move_out).ljust(4096) + weights.tobytes())
    data = read_model(path).main.nodes[0].inputs[1].data
    assert np.array_equal(data.ravel(), weights)


def sparse_model(shape):
    def sparse(model, tensors, operators):
        columns = fb.DimensionMetadataT(format=fb.DimensionType.SPARSE_CSR)
        columns.arraySegmentsType = columns.arrayIndicesType = fb.SparseIndexVector.Uint8Vector
        columns.arraySegments, columns.arrayIndices = (
            fb.Uint8VectorT([0, 1, 2]),
            fb.Uint8VectorT([1, 0]),
        )
        levels = [fb.DimensionMetadataT(denseSize=2), columns, fb.DimensionMetadataT(denseSize=2)]
        tensors[1].shape, tensors[1].sparsity = (
            shape,
            fb.SparsityParametersT([0, 1, 2], [1], levels),
        )
        model.buffers[1].data = np.array([1, 2, 3, 4], np.float32).view(np.uint8)

    return edited(add_then_maximum(), sparse)


def test_a_sparse_constant_is_made_dense():
    dense = read_model(sparse_model([2, 4])).main.nodes[0].inputs[1].data
    assert dense.tolist() == [[0, 0, 1, 2], [3, 4, 0, 0]]


def test_a_sparse_constant_of_a_vast_false_shape_is_refused_unbuilt():
    with pytest.raises(oc.ModelError, match="an axis 2 values, but its shape gives it 134,217,728"):
        read_model(sparse_model([2**27, 4]))


def test_four_bit_values_are_packed_low_bits_first():
    codes = oc.Value.of("qint4", [3], oc.Quantization.of(1.0), np.array([1, -2, -8]))
    content = model_bytes([node("DEQUANTIZE", codes)])
    assert fb.ModelT.InitFromPackedBuf(content).buffers[1].data.tolist() == [0xE1, 0x08]
    assert oc.Runner(content).run([])[0].tolist() == [1, -2, -8]


@pytest.mark.parametrize(("format", "identifier"), [("tflite", b"TFL3"), ("circle", b"CIR0")])
def test_names_and_strings_survive_a_round_trip(format, identifier):
    name, words = "../<b>[red]\x1b[2J\u00e9", [b"a\0", b""]
    gather = node("GATHER", constant(np.array(words, object), "string"), fed("int32", [2], name))
    content = write_model(oc.Graph.cut([gather]), format)
    assert content[4:8] == identifier
    assert oc.Runner(content).run({name: [1, 0]})[0].tolist() == words[::-1]
