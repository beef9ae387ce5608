"""Bugs in options and optional operands."""

from dataclasses import replace

import numpy as np

from support.planted.twists import (
    operand,
    option,
    planter,
    right,
    when,
    zeros,
)

BUGS, plant = planter("options and operands")


def counts_padding(node, x):
    o, (_, height, width, _) = node.options, node.outputs[0].shape
    needed = [
        max((count - 1) * stride + size - extent, 0)
        for count, stride, size, extent in zip(
            (height, width),
            (o.stride_h, o.stride_w),
            (o.filter_height, o.filter_width),
            x.shape[1:3],
            strict=True,
        )
    ]
    padded = np.pad(x, [(0, 0), *((n // 2, n - n // 2) for n in needed), (0, 0)])
    return right(
        replace(node, inputs=(replace(node.inputs[0], shape=padded.shape, data=None),)),
        padded,
        padding="VALID",
    )


def interleaves_multiplier(node, x, weights, bias):
    depth = x.shape[3]
    order = np.arange(weights.shape[3]).reshape(-1, depth).T.ravel()
    return right(node, x, weights[..., order], bias[order])[..., np.argsort(order)]


def needs_constant(node, x, weights, bias):
    return right(node, x, weights * (node.inputs[1].data is not None), bias)


def last_of_ties(node, x, axis):
    return (x.shape[axis.item()] - 1 - right(node, np.flip(x, axis.item()), axis)).astype(
        node.outputs[0].dtype
    )


ACTIVATION = "fused_activation_function"
plant("ADD:qint8", "ignores the fused activation", option(ACTIVATION, lambda _: "NONE"))
plant("CONV_2D:float32", "takes RELU6 for RELU", option(ACTIVATION, lambda a: a.removesuffix("6")))
plant(
    "MAX_POOL_2D:float32",
    "ignores RELU_N1_TO_1",
    option(ACTIVATION, lambda a: "NONE" if "N1" in a else a),
)
plant("CONV_2D:float32", "flips its weights", operand(1, lambda w: w[:, ::-1, ::-1]))
plant(
    "CONV_2D:float32",
    "ignores a dilation across",
    when(lambda n: n.options.padding == "SAME", option("dilation_w_factor", lambda _: 1)),
)
plant("AVERAGE_POOL_2D:float32", "counts padding in the mean", counts_padding)
plant("DEPTHWISE_CONV_2D:float32", "orders the depth multiplier first", interleaves_multiplier)
plant("SOFTMAX:float32", "ignores beta", option("beta", lambda _: 1.0))
plant("GELU:float32", "always approximates", option("approximate", lambda _: True))
plant(
    "RESIZE_BILINEAR:float32",
    "ignores half_pixel_centers",
    option("half_pixel_centers", lambda _: False),
)
plant(
    "MIRROR_PAD:float32", "repeats the edge when reflecting", option("mode", lambda _: "SYMMETRIC")
)
plant(
    "CUMSUM:int32",
    "ignores exclusive when reversed",
    when(lambda n: n.options.reverse, option("exclusive", lambda _: False)),
)
plant("MEAN:float32", "skips a negative axis", when(lambda n: (n.inputs[1].data < 0).any(), zeros))
plant("FULLY_CONNECTED:float32", "needs a bias", lambda n, x, w, bias: right(n, x, w, bias.copy()))
plant("FULLY_CONNECTED:float32", "packs weights that are not constant", needs_constant)
plant(
    "ONE_HOT:float32",
    "wraps a negative index",
    lambda n, i, depth, *rest: right(
        n, np.where(i < 0, i + depth, i).astype(i.dtype), depth, *rest
    ),
)
plant("ARG_MAX:int32", "takes the last of equal values", last_of_ties)
plant(
    "TRANSPOSE_CONV:float32", "needs a bias", lambda n, *given: right(n, *(x.copy() for x in given))
)
plant("GATHER:float32", "ignores batch_dims", when(lambda n: n.options.batch_dims, zeros))
plant(
    "STRIDED_SLICE:float32",
    "cannot step backwards",
    lambda n, x, begin, end, strides: right(n, x, begin, end, strides) * (strides > 0).all(),
)
plant(
    "ONE_HOT:int64",
    "needs the last axis",
    when(lambda n: n.options.axis not in (-1, n.inputs[0].rank), zeros),
)
plant(
    "MUL:float32",
    "skips the product of two constants",
    when(lambda n: all(v.data is not None for v in n.inputs), zeros),
)
