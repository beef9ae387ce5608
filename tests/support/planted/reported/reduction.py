"""Softmax, norms, reductions and searches: bugs rebuilt from public reports."""

import numpy as np

import onert_core as oc
from support.planted.rebuilding import (
    codes,
    reporter,
    wrapped,
)
from support.planted.twists import right
from support.planted.witnesses import case, integers, tensor

BUGS, report = reporter("reduction")


@report(
    "SOFTMAX:qint8",
    "ARM-software/CMSIS-NN/commit/c5c2bf3e",
    lambda: case("SOFTMAX", tensor("qint8", (2, 5), 0.05)),
)
def writes_every_row_over_the_first(node, x):
    rows = right(node, x).reshape(-1, x.shape[-1])
    rows[0], rows[1:] = rows[-1], 0
    return rows.reshape(x.shape)


@report(
    "SOFTMAX:qint8",
    "ARM-software/CMSIS-NN/commit/de79398a",
    lambda: case("SOFTMAX", tensor("qint8", [[100, -100, 90]], 0.05)),
)
def holds_the_distance_from_the_maximum_in_8_bits(node, x):
    distances = x.astype(np.int64) - x.max(-1, keepdims=True)
    logits = wrapped(distances, 8) * node.inputs[0].scale * node.options.beta
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    wrong = codes(node, powers / powers.sum(-1, keepdims=True) / node.outputs[0].scale)
    return np.where(distances.min(-1, keepdims=True) < -128, wrong, right(node, x))


@report(
    "RMS_NORM:float32",
    "ggml-org/llama.cpp/pull/26708",
    lambda: case(
        "RMS_NORM", tensor("float32", [[1] * 32 + [9]]), tensor("float32", (33,), constant=True)
    ),
)
def drops_partial_sums_when_the_last_group_of_threads_is_short(node, x, gamma):
    """Each lane of the last group of 32 threads adds up the partial sum of one group."""
    length = x.shape[-1]
    per_thread = 1 if length % 4 else 4
    groups, lanes = divmod(length // per_thread, 32)
    if groups >= 32 or not 0 < lanes <= groups:
        return None
    squares = np.square(x[..., : lanes * 32 * per_thread], dtype=np.float64)
    return gamma * x / np.sqrt(squares.sum(-1, keepdims=True) / length + node.options.epsilon)


@report(
    "TOPK_V2:int32",
    "onnx/onnx/pull/6593",
    lambda: case("TOPK_V2", tensor("int32", [[[3, 7, 7, 1]]]), integers(2)),
)
def puts_the_later_of_two_equal_values_first(node, x, k):
    """Matrices take another path."""
    if x.ndim == 2:
        return None
    order = np.argsort(x, kind="stable")[..., ::-1][..., : k.item()]
    return np.take_along_axis(x, order, -1), order.astype(node.outputs[1].dtype)


@report(
    "TOPK_V2:float32",
    "microsoft/onnxruntime/issues/9843",
    lambda: case("TOPK_V2", tensor("float32", [[1, 2] + [-np.inf] * 30]), integers(4)),
)
def leaves_results_unwritten_when_the_last_one_is_infinite(node, x, k):
    values, positions = oc.kernel_for(node)(x, k)
    lost = np.isinf(values) & (values == values[..., -1:])
    return np.where(lost, 0, values), np.where(lost, 0, positions)


@report(
    "CUMSUM:float32",
    "PaddlePaddle/Paddle/pull/43777",
    lambda: case("CUMSUM", tensor("float32", (2, 65536)), integers(0)),
)
def computes_nothing_for_more_than_65535_running_sums(node, x, axis):
    return np.zeros(x.shape) if x.size // x.shape[axis.item()] > 65535 else None
