"""Convolutions: bugs rebuilt from public reports."""

import numpy as np

from support.planted.rebuilding import (
    arbitrary,
    codes,
    padded,
    pads,
    read_from_aligned_address,
    reporter,
    reshaped,
    rows_running_on,
)
from support.planted.twists import right
from support.planted.witnesses import case, layer, misaligned, tensor

BUGS, report = reporter("convolution")


@report(
    "CONV_2D:qint8",
    "ARM-software/CMSIS-NN/blob/99f736a6/Source/ConvolutionFunctions/arm_convolve_1_x_n_s8.c",
    lambda: layer("CONV_2D", "qint8", (1, 1, 8, 4), (4, 1, 3, 4), stride=2, padding="VALID"),
)
def miscounts_the_pixels_at_the_right_end_of_one_row(node, x, weights, bias):
    """The last outputs always get one pixel less than the filter's width, and then padding."""
    (_, height, width, channels), (_, rows, taps, depth) = x.shape, weights.shape
    stride, count = node.options.stride_w, node.outputs[0].shape[2]
    one_row = height == rows == node.options.dilation_w_factor == 1 and taps > 1
    total = (count - 1) * stride + taps - width
    # Below -1 the real kernel returns an error status.
    if not one_row or depth != channels or stride * channels % 4 or total == 0 or total < -1:
        return None
    before = max(total, 0) // 2
    last = max(1, -((before - total) // stride))
    if last - (-before // stride) > count:
        return None
    start = (count - last) * stride - before
    beyond = np.concatenate([x, arbitrary((len(x), 1, taps, channels), x.dtype)], axis=2)
    pixels = beyond[:, :, start : start + taps - 1]
    filled = padded(pixels, (0, 0), (0, last if total % 2 else before), node.inputs[0].zero_point)
    buffer = padded(filled, (0, 0), (0, last * stride))
    y = right(node, x, weights, bias)
    y[:, :, -last:] = reshaped(node, buffer, weights, bias, padding="VALID")[:, :, :last]
    return y


@report(
    "CONV_2D:qint8",
    "ARM-software/CMSIS-NN/commit/7b3edd34",
    lambda: layer("CONV_2D", "qint8", (1, 1, 8, 4), (4, 3, 3, 4)),
)
def takes_a_tall_filter_for_one_row_on_an_image_of_one_row(node, x, weights, bias):
    units, rows, taps, depth = weights.shape
    one_row = x.shape[1] == node.options.dilation_w_factor == 1
    if not one_row or rows == 1 or node.outputs[0].shape[2] % 4:
        return None
    misread = weights.ravel()[: units * taps * depth].reshape(units, 1, taps, depth)
    return reshaped(node, x, misread, bias)


@report(
    "CONV_2D:qint8",
    "ARM-software/CMSIS-NN/commit/06ce55bf",
    lambda: layer("CONV_2D", "qint8", (2, 1, 8, 4), (4, 1, 3, 4)),
)
def computes_only_the_first_batch_of_one_row(node, x, weights, bias):
    one_row = x.shape[1] == node.options.dilation_w_factor == 1
    if not one_row or weights.shape[1:3] == (1, 1) or node.outputs[0].shape[2] % 4:
        return None
    y = right(node, x, weights, bias)
    y[1:] = 0
    return y


@report(
    "CONV_2D:qint8",
    "espressif/esp-nn/commit/d3a674a",
    lambda: layer("CONV_2D", "qint8", (1, 6, 6, 4), (4, 5, 5, 4)),
)
def always_puts_one_row_of_padding_on_top(node, x, weights, bias):
    (top, bottom), columns = pads(node, weights.shape[1:3])
    dilated = node.options.dilation_h_factor * node.options.dilation_w_factor > 1
    if dilated or top == 1 or top == columns[0] == 0:
        return None
    image = padded(x, (1, top + bottom), columns, node.inputs[0].zero_point)[:, :-1]
    return reshaped(node, image, weights, bias, padding="VALID")


@report(
    "CONV_2D:qint8",
    "espressif/esp-nn/commit/27d1f4a",
    lambda: layer("CONV_2D", "qint8", (1, 6, 6, 4), (4, 3, 3, 4), stride=2),
)
def does_not_pad_when_only_the_far_sides_need_it(node, x, weights, bias):
    (top, bottom), (left, after) = pads(node, weights.shape[1:3])
    dilated = node.options.dilation_h_factor * node.options.dilation_w_factor > 1
    if dilated or top or left or not (bottom or after):
        return None
    image = rows_running_on(x, x.shape[1] + bottom, x.shape[2] + after)
    return reshaped(node, image, weights, bias, padding="VALID")


@report(
    "CONV_2D:qint8",
    "espressif/esp-nn/commit/d17c031",
    lambda: misaligned(layer("CONV_2D", "qint8", (1, 4, 4, 8), (8, 1, 1, 8)), 1, 5),
)
def needs_pointwise_weights_aligned_to_8_bytes(node, x, weights, bias):
    pointwise = weights.shape[1:3] == (node.options.stride_h, node.options.stride_w) == (1, 1)
    if not pointwise or x.shape[3] % 8 or node.inputs[1].kind != "qint8":
        return None
    return right(node, x, read_from_aligned_address(weights, 8), bias)


@report(
    "CONV_2D:float32",
    "Tencent/ncnn/issues/75",
    lambda: layer("CONV_2D", "float32", (1, 7, 7, 2), (2, 3, 3, 2), dilation=2),
)
def shifts_each_row_of_a_dilated_filter(node, x, weights, bias):
    """The gap between the filter's rows is too long by the dilation less one."""
    dilation, (units, rows, taps, depth) = node.options.dilation_w_factor, weights.shape
    square = rows == taps > 1 and node.options.dilation_h_factor == dilation
    if dilation == 1 or not square:
        return None
    extra = (rows - 1) * (dilation - 1)
    sheared = np.zeros((units, rows, (taps - 1) * dilation + 1 + extra, depth), weights.dtype)
    for row in range(rows):
        sheared[:, row, row * (dilation - 1) + dilation * np.arange(taps)] = weights[:, row]
    image = padded(x, *pads(node, (rows, taps)))
    image = rows_running_on(image, image.shape[1], image.shape[2] + extra)
    return reshaped(node, image, sheared, bias, padding="VALID", dilation_w_factor=1)


@report(
    "CONV_2D:quint8",
    "apache/tvm/pull/4807",
    lambda: layer("CONV_2D", "quint8", (1, 4, 4, 2), (2, 3, 3, 2)),
)
def pads_with_the_code_0_in_place_of_the_zero_point(node, x, weights, bias):
    return reshaped(
        node, padded(x, *pads(node, weights.shape[1:3])), weights, bias, padding="VALID"
    )


@report(
    "DEPTHWISE_CONV_2D:float32",
    "Tencent/ncnn/issues/315",
    lambda: layer("DEPTHWISE_CONV_2D", "float32", (1, 5, 5, 4), (1, 3, 3, 4), dilation=2),
)
def writes_nothing_for_a_dilated_3_by_3_depthwise_filter(node, x, weights, bias):
    options = node.options
    dilated = options.dilation_h_factor == options.dilation_w_factor > 1
    if (
        not dilated
        or weights.shape[1:] != (3, 3, x.shape[3])
        or options.stride_h * options.stride_w > 1
    ):
        return None
    return np.zeros(node.outputs[0].shape)


@report(
    "DEPTHWISE_CONV_2D:qint8",
    "ARM-software/CMSIS-NN/commit/a90f05ea",
    lambda: case(
        "DEPTHWISE_CONV_2D",
        tensor("qint8", (1, 4, 4, 4), 0.1),
        tensor("qint8", (1, 3, 3, 4), 0.01, constant=True),
        out=(0.3, 0),
    ),
)
def reads_a_depthwise_bias_that_is_absent(node, x, weights, bias):
    """Address 0 can be read on a microcontroller, and holds large numbers."""
    if bias is not None or weights.shape[3] != x.shape[3]:
        return None
    return codes(node, np.broadcast_to(arbitrary(x.shape[3], float) * 1e3, node.outputs[0].shape))


@report(
    "DEPTHWISE_CONV_2D:qint8",
    "ucb-bar/gemmini-rocc-tests/issues/21",
    lambda: layer("DEPTHWISE_CONV_2D", "qint8", (1, 4, 4, 2), (1, 3, 3, 2)),
)
def reads_the_first_channel_for_every_depthwise_filter(node, x, weights, bias):
    return right(node, np.broadcast_to(x[..., :1], x.shape).copy(), weights, bias)


@report(
    "TRANSPOSE_CONV:qint8",
    "ARM-software/CMSIS-NN/commit/4a8f5b5d",
    lambda: layer("TRANSPOSE_CONV", "qint8", (1, 3, 3, 4), (2, 4, 4, 4), stride=2),
)
def loses_rows_when_the_top_padding_is_no_multiple_of_the_stride(node, shape, weights, x, bias):
    stride = node.options.stride_h
    top = max((x.shape[1] - 1) * stride + weights.shape[1] - shape[1], 0) // 2
    if node.options.padding == "VALID" or top % stride == 0:
        return None
    lost = stride - top % stride
    return padded(right(node, shape, weights, x, bias), (0, lost), (0, 0))[:, lost:]


@report(
    "TRANSPOSE_CONV:float32",
    "alibaba/MNN/issues/933",
    lambda: layer("TRANSPOSE_CONV", "float32", (1, 4, 4, 2), (2, 3, 3, 2)),
)
def displaces_a_transposed_convolution_of_stride_1(node, shape, weights, x, bias):
    if node.options.stride_h * node.options.stride_w > 1 or weights.shape[1:3] == (1, 1):
        return None
    return np.roll(right(node, shape, weights, x, bias), (1, 1), (1, 2))
