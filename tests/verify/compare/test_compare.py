from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.plugin.registry import find_spec
from onert_core.spec.nodes import make_node
from support import constant, fed, model_bytes, node, shared_file, spoilt

RANDOM = np.random.default_rng(0)
WEIGHTED = spoilt.weighted_indices(MODEL)


def layer(report, index):
    return next(found for found in report.layers if found.index == index)


def causes(report, index):
    return {cause.kind for cause in layer(report, index).causes}


def quantized(x, scale, zero_point=0):
    return make_node(find_spec("QUANTIZE")(), [x], ["qint8"], oc.Quantization.of(scale, zero_point))


def test_a_model_equals_itself():
    report = oc.compare(MODEL, MODEL)
    assert (report.worst, report.error, report.unmatched) == (None, 0, [])
    assert "misjudge ranges" in report.notes[0]


@pytest.mark.parametrize("index", WEIGHTED)
def test_coarse_weights_are_found_in_any_layer(index):
    report = oc.compare(MODEL, spoilt.coarsened(MODEL, index, 64))
    assert report.worst == index
    assert "coarse weights" in causes(report, index)
    assert [found.index for found in report.layers if found.local] == [index]


@pytest.mark.parametrize("index", WEIGHTED[:3])
def test_a_clipped_range_counts_against_its_layer_and_not_the_readers(index):
    report = oc.compare(MODEL, spoilt.rescaled(MODEL, index, 1 / 8))
    assert report.worst == index
    assert "clipping" in causes(report, index)


@pytest.mark.parametrize("spoil", [spoilt.coarsened, lambda m, i: spoilt.rescaled(m, i, 1 / 8)])
def test_each_spoilt_layer_of_a_real_network_is_named_against_its_float_original(spoil):
    original = shared_file("models/mlperf-tiny/pretrainedResnet.tflite")
    model = shared_file("models/mlperf-tiny/pretrainedResnet_quant.tflite")
    picture, indices = shared_file("samples/cat.bmp"), spoilt.weighted_indices(model)
    assert [oc.compare(original, spoil(model, i), picture).worst for i in indices] == indices


def test_a_saturated_bias_spoils_one_channel():
    def saturate(bias):
        bias[3] = 2**31 - 2**17
        return bias

    report = oc.compare(MODEL, spoilt.with_operand(MODEL, 0, 2, saturate))
    assert {"saturated bias", "one bad channel"} <= causes(report, 0)


def test_the_errors_are_those_of_worked_arithmetic():
    x = fed("float32", (1, 2), "x")
    a, b = (model_bytes([node("ADD", x, constant(c))]) for c in ([0, 0], [0, 0.5]))
    report = oc.compare(a, b, [np.float32([[3, 4]])], limit=0.05)
    (found,) = report.layers
    assert (found.local, found.accumulated, found.sqnr) == pytest.approx((0.1, 0.1, 20))
    assert found.cosine == pytest.approx(27 / (5 * 29.25**0.5))
    assert not report.passed


def test_an_outlier_stretches_a_range():
    x = fed("float32", (1, 256), "x")
    sample = RANDOM.uniform(-1, 1, (1, 256)).astype(np.float32)
    sample[0, 0] = 127
    rounded = quantized(x, 1.0)
    back = node("DEQUANTIZE", *rounded.outputs)
    b = model_bytes([rounded, back, node("TANH", *back.outputs)])
    report = oc.compare(model_bytes([node("TANH", x)]), b, [sample])
    assert report.worst == 0
    assert causes(report, 0) == {"stretched range"}
    assert layer(report, 0).steps == pytest.approx(0.5, abs=0.02)


def convolution(x, weights, bias, **options):
    return node("CONV_2D", x, constant(weights), constant(bias), padding="SAME", **options)


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("fault", [0, 0.5])
def test_unnamed_tensors_match_across_fusion_and_layout(swapped, fault):
    weights, bias = RANDOM.normal(size=(2, 4, 3, 3, 4)), RANDOM.normal(size=(2, 4)) / 10
    spoilt_weights = weights[1] + fault * RANDOM.normal(size=weights[1].shape)
    first = convolution(
        fed("float32", (1, 6, 5, 4)), weights[0], bias[0], fused_activation_function="RELU"
    )
    second = convolution(*first.outputs, weights[1], bias[1])
    fused = [first, second, node("TANH", *second.outputs)]
    split = [node("TRANSPOSE", fed("float32", (1, 4, 6, 5)), constant([0, 2, 3, 1], "int32"))]
    for add in (
        lambda x: convolution(x, weights[0], np.zeros(4)),
        lambda x: node("ADD", x, constant(bias[0])),
        lambda x: node("RELU", x),
        lambda x: convolution(x, spoilt_weights, bias[1]),
        lambda x: node("TRANSPOSE", x, constant([0, 3, 1, 2], "int32")),
        lambda x: node("TANH", x),
    ):
        split.append(add(*split[-1].outputs))
    models = [model_bytes(fused), model_bytes(split)][:: -1 if swapped else 1]
    report = oc.compare(*models)
    differing = [found.index for found in report.layers if found.local > 1e-5]
    assert differing == ([1 if swapped else 4] if fault else [])
    assert [found.index for found in report.unmatched] == ([] if swapped else [1, 2])


def test_the_layers_to_leave_in_float_are_the_spoilt_ones():
    report = oc.compare(MODEL, spoilt.coarsened(MODEL, 2, 128), target=1e-3)
    assert report.error > 1e-3
    assert (report.float_layers.indices, report.float_layers.error) == ([2], 0)


def test_each_input_starts_from_fresh_state():
    model = shared_file("models/litert/lstm.tflite")
    report = oc.compare(model, model, 3)
    assert (report.samples, report.error, report.worst) == (3, 0, None)


@pytest.mark.parametrize(
    ("other", "complaint"),
    [
        (lambda x: [node("ABS", replace(x, shape=(1, 5)))], r"inputs do not .* float32\[1, 5\]"),
        (lambda x: [node("ADD", x, replace(x, name="y"))], "has 1 input .* has 2 inputs"),
        (lambda x: [node("ABS", x), node("NEG", x)], "has 1 output .* has 2 outputs"),
        (lambda x: [node("SUM", x, constant([1], "int32"))], r"outputs do not .* \[1, 4\]"),
    ],
)
def test_models_that_do_not_correspond_are_refused(other, complaint):
    x = fed("float32", (1, 4), "x")
    with pytest.raises(oc.InputError, match=complaint):
        oc.compare(model_bytes([node("ABS", x)]), model_bytes(other(x)))
