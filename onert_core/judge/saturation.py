"""Recognize int8 kernels that add pairs of products in 16 bits, which saturate.

x86's `pmaddubsw` multiplies uint8 by int8, and adds each two neighbouring products with
saturation. Two products can reach 2 * 255 * 128, which is twice what 16 bits hold.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from onert_core.dtypes import Array, code_range
from onert_core.ir.graph import Node
from onert_core.judge.compare import Comparison
from onert_core.judge.real import RealProbe, accumulator_scale, run_body, run_definition
from onert_core.params import activation_range, pads

_PATTERN = (
    "saturated 16-bit partial sums: the result is that of adding each two uint8 x int8 products "
    "in int16, as pmaddubsw does on x86 without VNNI"
)
_SHARE_EXPLAINED = 0.9


def saturated_sums(probe: RealProbe, found: Comparison) -> Iterator[str]:
    """Yield the pattern if computing in that way gives nearly all of the wrong values."""
    node = probe.node
    ops = node.bodies[0].nodes if node.is_composite else [node]
    if found.got.dtype.kind not in "iu" or not any(map(_multiplies_bytes, ops)):
        return
    for by_tap in (False, True):
        run = partial(_run_saturating, by_tap)
        results = (
            run_body(node, probe.inputs, run) if node.is_composite else run(node, probe.inputs)
        )
        result = results[node.outputs.index(found.value)].astype(np.int64)
        # Rounding may differ by one code, but the right result must not explain it just as well.
        explained = (np.abs(result - found.got) <= 1) & (result != found.reference)
        if explained[found.wrong].mean() >= _SHARE_EXPLAINED:
            yield _PATTERN
            return


def _multiplies_bytes(node: Node) -> bool:
    if node.op not in ("CONV_2D", "FULLY_CONNECTED") or node.outputs[0].kind != "qint8":
        return False
    x, weights, _ = node.inputs
    is_grouped = node.op == "CONV_2D" and x.shape[-1] != weights.shape[-1]
    return bool(x.kind == weights.kind == "qint8" and not is_grouped)


def _run_saturating(by_tap: bool, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
    """With `by_tap`, no pair spans two positions of a convolution's window."""
    if not _multiplies_bytes(node):
        return run_definition(node, inputs)
    (x, weights, bias), (out,) = inputs, node.outputs
    zero_point, channels = node.inputs[0].zero_point + 128, weights.shape[-1]
    rows = x.astype(np.int32) + 128
    if node.op == "CONV_2D":
        rows = _windows(node, rows, zero_point)
    taps = weights.astype(np.int32).reshape(len(weights), -1, channels)
    rows, taps = (_in_pairs(a.reshape(-1, *taps.shape[1:]), by_tap) for a in (rows, taps))
    sums = np.zeros((len(rows), len(taps)), np.int64)
    for pair in range(taps.shape[1]):
        sums += (rows[:, pair] @ taps[:, pair].T).clip(*code_range("int16"))
    sums += (0 if bias is None else bias.ravel()) - zero_point * taps.sum(axis=(1, 2))
    codes = np.rint(sums * (accumulator_scale(node) / out.scale)) + out.zero_point
    low, high = activation_range(node.options.fused_activation_function, out)
    return [codes.clip(low, high).astype(out.dtype).reshape(out.shape)]


def _windows(node: Node, image: Array, fill: int) -> Array:
    """The inputs of each result, as [batch, row, column, tap row, tap column, channel]."""
    taps, counts = node.inputs[1].shape[1:3], node.outputs[0].shape[1:3]
    strides, dilations = node.options.strides, node.options.dilations
    edges = map(pads, image.shape[1:3], counts, taps, strides, dilations)
    padded = np.pad(image, [(0, 0), *edges, (0, 0)], constant_values=fill)
    spans = [(count - 1) * step + 1 for count, step in zip(taps, dilations, strict=True)]
    windows = sliding_window_view(padded, tuple(spans), axis=(1, 2))
    windows = windows[:, :: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]
    return np.moveaxis(windows, 3, -1)


def _in_pairs(terms: Array, by_tap: bool) -> Array:
    """Turn [row, tap, channel] into [row, pair, 2], with a zero after an odd number of terms."""
    if not by_tap:
        terms = terms.reshape(len(terms), 1, -1)
    return np.pad(terms, [(0, 0), (0, 0), (0, terms.shape[2] % 2)]).reshape(len(terms), -1, 2)
