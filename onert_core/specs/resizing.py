"""Ops that resample an image to another height and width."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed, Contract, Exact, Probe, around
from onert_core.draw import Draw, usual
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, Op, known, require
from onert_core.spec.signature import QUANTIZED, each
from onert_core.specs import builtin
from onert_core.specs.movement import FIXED_WIDTH
from onert_core.specs.windows import require_image


def _ratio(probe: Probe, axis: int) -> tuple[int, int]:
    """The distance between two output pixels, in input pixels, as (numerator, denominator)."""
    node = probe.node
    old, new = node.inputs[0].shape[axis], node.outputs[0].shape[axis]
    return (old - 1, new - 1) if node.options.align_corners and new > 1 else (old, new)


def _centres(probe: Probe, axis: int) -> Array:
    return np.arange(probe.node.outputs[0].shape[axis]) + probe.node.options.half_pixel_centers / 2


def _either_axis(rows: Array, columns: Array) -> Array:
    return (rows[:, None] | columns)[None, :, :, None]


def _float32_picks_another_pixel(probe: Probe) -> Array:
    def moved(axis: int) -> Array:
        (old, new), centres = _ratio(probe, axis), _centres(probe, axis)
        rounded = centres.astype(np.float32) * (np.float32(old) / np.float32(new))
        half = probe.node.options.align_corners / 2
        return np.floor(centres * old / new + half) != np.floor(rounded.astype(np.float64) + half)

    return _either_axis(moved(1), moved(2))


class _Interpolated(Contract):
    """Allows exact sample positions and, for signed codes, positions with 10 fractional bits."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        (out,), image = probe.node.outputs, probe.inputs[0].astype(np.float64)
        true = [self._true_positions(probe, axis) for axis in (1, 2)]
        coarse = true
        if out.dtype.kind == "i":
            coarse = [self._fixed_point_positions(probe, axis) for axis in (1, 2)]
        ends = [self._blend(image, positions) for positions in (true, coarse)]

        # Float32 positions are off by a few ULPs, and 8-bit kernels may hold weights in 11 bits.
        weight_error = 2.0**-11 if out.dtype.itemsize == 1 else 0
        relative = 2.0**-22 * sum(image.shape[1:3]) + weight_error
        high, low = self._nearby_maxima(image, true), -self._nearby_maxima(-image, true)
        peak = np.maximum(high, -low)
        error = relative * (high - low) + 4 * probe.working(np.dtype(np.float32)).epsilon * peak
        least, most = np.minimum(*ends) - error, np.maximum(*ends) + error
        if out.dtype.kind == "f":
            is_open = ~(2 * peak < probe.working(out.dtype).max)
            return [around(probe.node, out, ends[0], error, is_open)]
        past_the_edge = _either_axis(coarse[0] >= image.shape[1], coarse[1] >= image.shape[2])
        return [Allowed(np.ceil(least - 0.5), np.floor(most + 0.5), past_the_edge)]

    def _true_positions(self, probe: Probe, axis: int) -> Array:
        old, new = _ratio(probe, axis)
        return _centres(probe, axis) * old / new - probe.node.options.half_pixel_centers / 2

    def _fixed_point_positions(self, probe: Probe, axis: int) -> Array:
        old, new = _ratio(probe, axis)
        positions = np.floor(_centres(probe, axis) * ((1024 * old + new // 2) // new)) / 1024
        return positions - probe.node.options.half_pixel_centers / 2

    def _blend(self, image: Array, positions: Sequence[Array]) -> Array:
        for axis, along in enumerate(positions, start=1):
            before, after = (
                image.take(cells.astype(np.intp), axis, mode="clip")
                for cells in (np.floor(along), np.ceil(along))
            )
            image = before + (after - before) * (along % 1).reshape(-1, *[1] * (3 - axis))
        return image

    def _nearby_maxima(self, image: Array, positions: Sequence[Array]) -> Array:
        for axis, along in enumerate(positions, start=1):
            cells = along.round().astype(np.intp) + np.array([[-1], [0], [1]])
            image = image.take(cells, axis, mode="clip").max(axis)
        return image


class _Resize(Op):
    align_corners: bool = False
    half_pixel_centers: bool = False

    signatures = each("T i32 -> T", f"f32 {QUANTIZED}")
    on_codes = True

    def infer(self, x: Value, size: Value) -> list[Shape]:
        require_image(x)
        require(size.shape == (2,), f"size is {size!r}, but must hold a height and a width")
        extents = known(size).tolist()
        require(min(extents) > 0, f"size is {extents}, but both must be at least 1")
        return [(x.shape[0], *extents, x.shape[3])]

    def case_facts(self, node: Node) -> dict[str, Any]:
        old, new = node.inputs[0].shape, node.outputs[0].shape
        found: dict[str, Any] = {"batch": old[0], "channels": old[3]}
        for axis, name in ((1, "height"), (2, "width")):
            ratio = new[axis] / old[axis]
            change = f"x{ratio:g}" if ratio in (1, 2, 4, 8) else "up" if ratio > 1 else "down"
            found |= {name: old[axis], f"out_{name}": new[axis], f"{name}_change": change}
        return found

    @classmethod
    def example(cls, draw: Draw, x: str, size: str) -> Example:
        old = [draw.length(17, usual.SIDES), draw.length(17, usual.SIDES)]
        factor = draw.choice((2, 4, 8, 3, 1), usual=(2, 2, 2, 4))
        scaled = [n * factor for n in old]
        is_scaled = draw.choice((False, False, True), usual=(True, True, False))
        fits = math.prod(scaled) <= 1600 or factor <= 2
        new = scaled if is_scaled and fits else [draw.length(33, usual.SIDES) for _ in old]
        mode = draw.choice(({}, {"align_corners": True}, {"half_pixel_centers": True}))
        shape = (draw.length((1, 1, 2, 3), usual.BATCHES), *old, draw.length(17))
        return cls(**mode), [draw.tensor(x, shape), draw.parameter(new)]


@builtin("RESIZE_BILINEAR")
class ResizeBilinear(_Resize):
    """Resize to `size` by interpolating between the four pixels around each position.

    Result i lies at i * old / new. `half_pixel_centers` measures both from pixel centres, and
    `align_corners` aligns the first and last pixels. Quantized codes are interpolated directly.
    """

    accuracy = _Interpolated()

    def infer(self, x: Value, size: Value) -> list[Shape]:
        require(
            not (self.align_corners and self.half_pixel_centers),
            "align_corners and half_pixel_centers may not both be set",
        )
        return super().infer(x, size)


@builtin("RESIZE_NEAREST_NEIGHBOR")
class ResizeNearestNeighbor(_Resize):
    """Resize to `size` by copying the input pixel at each position.

    Result i takes pixel floor(i * old / new), with i + 0.5 for `half_pixel_centers`.
    `align_corners` aligns the first and last pixels, and rounds to the nearest pixel.
    """

    signatures = each("T i32 -> T", FIXED_WIDTH)
    accuracy = Exact(unspecified=_float32_picks_another_pixel)
