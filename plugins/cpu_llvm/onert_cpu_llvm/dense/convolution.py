"""Convolutions. Their input has a halo, so no routine needs to handle padding."""

import math
from abc import abstractmethod

import numpy as np

from onert_core import Array, Decline, Node, Value
from onert_cpu_llvm.buffer import Halo, Ref
from onert_cpu_llvm.dense.dots import Dot, Pairs, Quads, fits_bytes
from onert_cpu_llvm.dense.operands import Results, can_join, joined, repacked
from onert_cpu_llvm.dense.product import ProductOperands, multiply
from onert_cpu_llvm.dense.sliding import call_depthwise
from onert_cpu_llvm.dense.weighted import DTYPES, WeightedSum
from onert_cpu_llvm.loops.indexing import StridedAxes
from onert_cpu_llvm.lowering import Site, lowers
from onert_cpu_llvm.target import Target
from onert_cpu_llvm.views import axes_of, permute, reshape, strided

_MAX_HALO_CELLS = 1 << 22
_SHORT_SUM = 128  # for sums with more terms, a spread `Dot` fills the lanes more cheaply


class ImageSum(WeightedSum):
    """A weighted sum over windows of an image."""

    row_axes = 1
    """The leading axes along which a hybrid op's input has a scale for each index."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.halo: Halo = ((0, 0), *map(self.padding, range(self.x.rank - 2)), (0, 0))
        cells = math.prod(n + sum(pad) for n, pad in zip(self.x.shape, self.halo, strict=True))
        if cells > _MAX_HALO_CELLS + 4 * self.x.size:
            raise Decline("its padding is far larger than its input")

    @abstractmethod
    def padding(self, axis: int) -> tuple[int, int]:
        """The padding before and after a spatial axis. The first spatial axis is number 0."""

    def halos(self) -> dict[Value, Halo]:
        return {self.x: self.halo} if any(map(any, self.halo)) else {}

    def operands(self, site: Site, dot: Dot, *, slack: bool = True) -> tuple[Ref, Results]:
        """The input with its halo, quantized if the op is hybrid, and the result tensors."""
        slack = slack or not self.is_float
        image = site.read(self.x, halo=self.halo, packed=self.is_hybrid, slack=slack)
        if not StridedAxes.along(image.buffer, 0, self.x.rank).ascends:
            image = repacked(site, image)
        results = self.results(site)
        if not self.is_hybrid:
            return image, results
        rows = self.out.shape[: self.row_axes]
        codes, scales = self.quantize(site, image, math.prod(rows), dot)
        by_row = axes_of(reshape(scales, (*rows, 2)))[:-1]
        others = ((extent, 0) for extent in self.out.shape[self.row_axes :])
        return codes, Results((*results.refs, strided(scales, *by_row, *others)))


class _Convolution(ImageSum):
    def padding(self, axis: int) -> tuple[int, int]:
        (before, after), taps = self._overhang(axis), self._taps(axis)
        size, dilation = self.options.window(self.weights)[axis], self.options.dilations[axis]
        return before - taps.start * dilation, after - (size - taps.stop) * dilation

    def centered_weights(self) -> Array:
        """The weights minus their zero point, without the taps that read only padding."""
        kept = [slice(taps.start, taps.stop) for taps in map(self._taps, range(self.x.rank - 2))]
        weights = super().centered_weights()
        return weights[:, *kept] if self.x.rank == 4 else weights[*kept]

    def windows(self, image: Ref) -> Ref:
        """View the image as [batch, *result axes, *window axes, channels]."""
        batch, *spatial, channels = axes_of(image)
        moves = (*self.options.strides, *self.options.dilations)
        counts = (*self.out.shape[1:-1], *(len(self._taps(axis)) for axis in range(len(spatial))))
        axes = zip(counts, moves, [step for _, step in spatial] * 2, strict=True)
        return strided(image, batch, *((n, move * step) for n, move, step in axes), channels)

    def convolve(self, site: Site, weights: Array | Ref, groups: int) -> None:
        """Lower the convolution. `weights` has the shape [groups, channels per group, terms]."""
        dot = self.choose_dot(site.target, math.prod(self.out.shape[:-1]))
        image, results = self.operands(site, dot, slack=False)
        x = self.windows(image)
        if groups == 1 and not (self.is_float or isinstance(weights, Ref)):
            x, weights, results = self._with_full_lanes(site.target, x, weights, results)
        x = _by_group(x, groups)
        results = results.viewed(lambda ref: _by_group(ref, groups), matrix_axes=1)
        multiply(
            site,
            self,
            dot,
            ProductOperands(x, self.x.rank - 2, weights, results, grouped=groups > 1),
        )

    def _overhang(self, axis: int) -> tuple[int, int]:
        span = (self.options.window(self.weights)[axis] - 1) * self.options.dilations[axis] + 1
        total = max(self._window_travel(axis) + span - self.x.shape[1 + axis], 0)
        return total // 2, total - total // 2

    def _window_travel(self, axis: int) -> int:
        return (self.out.shape[1 + axis] - 1) * self.options.strides[axis]

    def _taps(self, axis: int) -> range:
        """The taps along an axis, except those that read only padding, as on a tiny image."""
        size, dilation = self.options.window(self.weights)[axis], self.options.dilations[axis]
        outside = [
            max(cells - self._window_travel(axis), 0) // dilation for cells in self._overhang(axis)
        ]
        is_known = self.weights.data is not None
        return (is_known and range(outside[0], size - outside[1])) or range(size)

    def _with_full_lanes(
        self, target: Target, x: Ref, weights: Array, results: Results
    ) -> tuple[Ref, Array, Results]:
        """Merge neighbouring pixels into one with a wider window, if few channels waste lanes.

        Each pixel has zero weights for the others' input. Floats cannot do this: 0 * NaN is NaN.
        """
        batch, rows, (width, stride), taps_down, (taps, across), depth = axes_of(x)
        _, channels, terms = weights.shape
        pixels = math.gcd(width, max(target.lanes // channels, 1))
        is_regular = self.options.dilation_w_factor == 1 and can_join(*results.refs)
        if not (self.is_constant and is_regular and terms <= _SHORT_SUM):
            return x, weights, results
        step, own = self.options.stride_w, weights.reshape(channels, -1, taps, depth[0])
        margins = [(pixel * step, (pixels - 1 - pixel) * step) for pixel in range(pixels)]
        wide = np.concatenate([np.pad(own, ((0, 0), (0, 0), each, (0, 0))) for each in margins])
        columns, taps_across = (width // pixels, stride * pixels), (wide.shape[2], across)
        x = strided(x, batch, rows, columns, taps_down, taps_across, depth)
        return x, wide.reshape(1, len(wide), -1), results.viewed(lambda ref: joined(ref, pixels))


@lowers("CONV_2D", dtypes=DTYPES)
class Conv2D(_Convolution):
    def lower(self, site: Site) -> None:
        groups = self.x.shape[3] // self.weights.shape[3]
        if self.is_hybrid:
            self.scale_twice = groups > 1 or bool(np.ptp(self.weights.scale))
            if self.weights.shape[1:3] == (1, 1) and self.x.shape[:3] == self.out.shape[:3]:
                self.row_axes = 3  # a scale for each pixel is more accurate than one per image
        shape = (groups, self.out.shape[3] // groups, math.prod(self.weights.shape[1:]))
        if self.weights.data is None:
            self.convolve(site, reshape(site.read(self.weights, packed=True), shape), groups)
        else:
            self.convolve(site, self.centered_weights().reshape(*shape[:2], -1), groups)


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

        dot = self._sliding_dot(site.target)
        image, results = self.operands(site, dot)
        if channels > depth:
            repeated = strided(image, *axes_of(image), (channels // depth, 0))
            image = reshape(repacked(site, repeated), (*image.buffer.shape[:3], channels))
        call_depthwise(site, self, dot, self.windows(image), results)

    def _sliding_dot(self, target: Target) -> Dot:
        if self.is_float:
            return Dot()
        dot = self.choose_dot(target, self.out.size)
        return dot if isinstance(dot, Quads) and fits_bytes(self.centered_weights()) else Pairs()


@lowers("CONV_3D", dtypes=["float32"])
class Conv3D(_Convolution):
    def lower(self, site: Site) -> None:
        channels = self.out.shape[-1]
        if self.weights.data is None:
            shape = (1, self.weights.size // channels, channels)
            weights = reshape(site.read(self.weights, packed=True), shape)
            self.convolve(site, permute(weights, (0, 2, 1)), 1)
        else:
            self.convolve(site, self.centered_weights().reshape(1, -1, channels).swapaxes(1, 2), 1)


def _by_group(ref: Ref, groups: int) -> Ref:
    """Split the channel axis into groups, and make the group the first axis."""
    *others, (channels, step) = axes_of(ref)
    return strided(ref, (groups, channels // groups * step), *others, (channels // groups, step))
