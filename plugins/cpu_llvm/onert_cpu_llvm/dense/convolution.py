"""CONV_2D and DEPTHWISE_CONV_2D. Their input has a halo, so no kernel knows about padding."""

import math
from abc import abstractmethod

import numpy as np

from onert_core import Array, Decline, Node, Value
from onert_cpu_llvm.dense.depthwise import FloatDepthwise, IntegerDepthwise
from onert_cpu_llvm.dense.dots import Dot, Pairs
from onert_cpu_llvm.dense.product import Product, multiply
from onert_cpu_llvm.dense.tiling import choose_lanes
from onert_cpu_llvm.dense.walk import Grid, Walk
from onert_cpu_llvm.dense.weighted import (
    DTYPES,
    Results,
    WeightedSum,
    axes_of,
    repacked,
    reshaped,
    strided,
)
from onert_cpu_llvm.emit import Type
from onert_cpu_llvm.layer import Halo, Ref, Site, lowers

_MOST_HALO_CELLS = 1 << 22


class ImageSum(WeightedSum):
    """A weighted sum over windows of an image."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.halo: Halo = ((0, 0), self.padding(0), self.padding(1), (0, 0))
        cells = math.prod(n + sum(pad) for n, pad in zip(self.x.shape, self.halo, strict=True))
        if cells > _MOST_HALO_CELLS + 4 * self.x.size:
            raise Decline("a window that lies almost wholly outside the image")

    @abstractmethod
    def padding(self, axis: int) -> tuple[int, int]:
        """The cells that windows reach before and after the height (0) or the width (1)."""

    def halos(self) -> dict[Value, Halo]:
        return {self.x: self.halo} if any(map(any, self.halo)) else {}

    def operands(self, site: Site, dot: Dot, *, slack: bool = True) -> tuple[Ref, Results]:
        """The image with its halo, quantized for a hybrid op, and the results."""
        slack = slack or not self.is_float
        image = site.read(self.x, halo=self.halo, packed=self.is_hybrid, slack=slack)
        if not Walk.along(image.buffer, 0, 4).ascends:
            image = repacked(site, image)
        results = self.results(site)
        if not self.is_hybrid:
            return image, results
        batch, *others = self.out.shape
        codes, scales = self.quantize(site, image, batch, dot)
        return codes, Results(
            (*results.refs, strided(scales, (batch, 2), *((n, 0) for n in others)))
        )


class _Convolution(ImageSum):
    def padding(self, axis: int) -> tuple[int, int]:
        span = (self.weights.shape[1 + axis] - 1) * self.options.dilations[axis] + 1
        reach = (self.out.shape[1 + axis] - 1) * self.options.strides[axis] + span
        total = max(reach - self.x.shape[1 + axis], 0)
        return total // 2, total - total // 2

    def windows(self, image: Ref) -> Ref:
        """The view [batch, height, width, window height, window width, channels]."""
        batch, (_, down), (_, across), channels = axes_of(image)
        moves = (*self.options.strides, *self.options.dilations)
        counts = (*self.out.shape[1:3], *self.weights.shape[1:3])
        axes = zip(counts, moves, (down, across) * 2, strict=True)
        return strided(image, batch, *((n, move * step) for n, move, step in axes), channels)

    def convolve(self, site: Site, weights: Array | Ref, groups: int) -> None:
        """With `weights` of shape [groups, channels of one group, terms]."""
        dot = self.choose_dot(site.target, math.prod(self.out.shape[:3]))
        image, results = self.operands(site, dot, slack=False)
        x = _by_group(self.windows(image), groups)
        results = results.viewed(lambda ref: _by_group(ref, groups), matrix_axes=1)
        multiply(site, self, dot, Product(x, 2, weights, results, grouped=groups > 1))


@lowers("CONV_2D", dtypes=DTYPES)
class Conv2D(_Convolution):
    def lower(self, site: Site) -> None:
        groups = self.x.shape[3] // self.weights.shape[3]
        if self.is_hybrid:
            self.asymmetric = self.scale_twice = groups > 1 or bool(np.ptp(self.weights.scale))
        shape = (groups, self.out.shape[3] // groups, math.prod(self.weights.shape[1:]))
        if self.weights.data is None:
            self.convolve(site, reshaped(site.read(self.weights, packed=True), shape), groups)
        else:
            self.convolve(site, self.centered_weights().reshape(shape), groups)


@lowers("DEPTHWISE_CONV_2D", dtypes=DTYPES)
class DepthwiseConv2D(_Convolution):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if not self.is_float:
            self.require_constant()

    def lower(self, site: Site) -> None:
        depth, channels = self.x.shape[3], self.out.shape[3]
        many_per_input = channels >= depth * site.target.lanes // 2
        too_long = self.x.dtype == np.int16 and not self.sums_fit_32_bits()
        if self.weights.data is not None and (many_per_input or too_long):
            by_channel = self.centered_weights().reshape(-1, channels).T
            self.convolve(site, by_channel.reshape(depth, channels // depth, -1), depth)
            return

        dot = Dot() if self.is_float else Pairs()
        image, results = self.operands(site, dot)
        if channels > depth:
            repeated = strided(image, *axes_of(image), (channels // depth, 0))
            image = reshaped(repacked(site, repeated), (*image.buffer.shape[:3], channels))
        self._slide(site, dot, self.windows(image), results)

    def _slide(self, site: Site, dot: Dot, x: Ref, results: Results) -> None:
        weights = None if self.weights.data is None else self.centered_weights()[0]
        if weights is not None and self.out.shape[2] == self.weights.shape[2] == 1:
            # A sequence along the height: make that the axis along which pixels share input.
            x, weights = _permuted(x, (0, 2, 1, 4, 3, 5)), weights.swapaxes(0, 1)
            results = results.viewed(lambda ref: _permuted(ref, (0, 2, 1, 3)))
        _, _, width, window_height, window_width, channels = x.buffer.shape
        window = (window_height, window_width)
        by_channel = None if weights is None else weights.reshape(-1, channels).T
        output, pointers = self.output(site, Results(results.refs, 2), dot, by_channel)

        kind = FloatDepthwise if self.is_float else IntegerDepthwise
        tiles = math.ceil(width / kind.most_pixels(site.target, window))
        layer = kind(
            Type.of(x.buffer.dtype),
            Grid.of(x.buffer, 2, 3),
            window,
            (x.buffer.strides[3], x.buffer.strides[4]),
            output,
            choose_lanes(site.target, math.ceil(channels / dot.depth)),
            math.ceil(width / tiles),
            self.options.dilation_h_factor if self.options.stride_h == 1 else 1,
        )
        if weights is None:
            packed = site.read(self.weights, packed=True)
        else:
            packed = site.constant(
                layer.pack(weights) if isinstance(layer, IntegerDepthwise) else weights
            )
        site.call(layer, x, packed, *pointers)


def _by_group(ref: Ref, groups: int) -> Ref:
    """With the last axis split, and the group as the first axis."""
    *others, (channels, step) = axes_of(ref)
    return strided(ref, (groups, channels // groups * step), *others, (channels // groups, step))


def _permuted(ref: Ref, order: tuple[int, ...]) -> Ref:
    axes = axes_of(ref)
    return strided(ref, *(axes[axis] for axis in order))
