"""Transposed convolutions, lowered to ordinary convolutions.

Along an axis with stride s, a phase is the set of results whose positions are equal modulo s. Each
phase is a convolution of stride 1 that uses every s-th tap, in reverse order.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from onert_core import Array, Decline, Node
from onert_cpu_llvm.buffer import Ref
from onert_cpu_llvm.dense.convolution import ImageSum
from onert_cpu_llvm.dense.operands import Results
from onert_cpu_llvm.dense.product import ProductOperands, multiply
from onert_cpu_llvm.dense.weighted import DTYPES
from onert_cpu_llvm.lowering import Site, lowers
from onert_cpu_llvm.views import axes_of, strided

_MAX_PHASES = 256


@dataclass(frozen=True)
class _Phase:
    """The results `first`, `first + stride` and so on, along one axis."""

    first: int
    count: int
    taps: range
    """The taps that contribute to this phase, in the order of the inputs that they multiply."""
    cell: int
    """The input position of the first tap for the first result. It may be negative."""


@lowers("TRANSPOSE_CONV", "Convolution2DTransposeBias", dtypes=DTYPES)
class TransposeConv(ImageSum):
    def __init__(self, node: Node) -> None:
        strides, extents = node.options.strides, node.outputs[0].shape[1:3]
        if np.minimum(strides, extents).prod() > _MAX_PHASES:
            raise Decline(f"the product of its strides is above {_MAX_PHASES}")
        super().__init__(node)
        self.require_constant()

    def padding(self, axis: int) -> tuple[int, int]:
        phases = [phase for phase in self._phases(axis) if phase.taps]
        stop = max((phase.cell + phase.count + len(phase.taps) - 1 for phase in phases), default=0)
        before = max((-phase.cell for phase in phases), default=0)
        return max(before, 0), max(stop - self.x.shape[1 + axis], 0)

    def lower(self, site: Site) -> None:
        dot = self.choose_dot(site.target, self.x.size // self.x.shape[3])
        image, results = self.operands(site, dot, slack=False)
        for phases in self._calls(results):
            rows, columns = phases[0]
            weights = np.concatenate([self._weights(*each) for each in phases])
            x = self._windows(site, image, rows, columns)
            places = Results(
                tuple(self._places(r, rows, columns, len(phases)) for r in results.refs)
            )
            multiply(site, self, dot, ProductOperands(x, 2, weights, places))

    def _phases(self, axis: int) -> list[_Phase]:
        extent, size = self.out.shape[1 + axis], self.weights.shape[1 + axis]
        stride = self.options.strides[axis]
        cut = max((self.x.shape[1 + axis] - 1) * stride + size - extent, 0) // 2
        phases = []
        for first in range(min(stride, extent)):
            last_cell, first_tap = divmod(first + cut, stride)
            taps = range(first_tap, size, stride)[::-1]
            count = len(range(first, extent, stride))
            phases.append(_Phase(first, count, taps, last_cell - len(taps) + 1))
        return phases

    def _calls(self, results: Results) -> list[list[tuple[_Phase, _Phase]]]:
        """Group the phases into calls. Adjacent phases with equal windows become more channels."""
        axis = 1 if self.out.shape[2] > 1 else 0
        channels = self.out.shape[3]
        adjacent = all(
            ref.buffer.strides[1 + axis] == channels * ref.buffer.strides[3] for ref in results.refs
        )
        calls: dict[object, list[tuple[_Phase, _Phase]]] = {}
        for phases in product(self._phases(0), self._phases(1)):
            own = phases[axis]
            key = (phases[1 - axis], own.count, own.cell, len(own.taps)) if adjacent else phases
            calls.setdefault(key, []).append(phases)
        return list(calls.values())

    def _weights(self, rows: _Phase, columns: _Phase) -> Array:
        weights = self.centered_weights()
        if not (rows.taps and columns.taps):
            return np.zeros((len(weights), 1), weights.dtype)
        return weights[:, rows.taps][:, :, columns.taps].reshape(len(weights), -1)

    def _windows(self, site: Site, image: Ref, rows: _Phase, columns: _Phase) -> Ref:
        batch, (_, down), (_, across), channels = axes_of(image)
        if not (rows.taps and columns.taps):  # these results are just the bias
            zero = site.constant(np.zeros(1, image.buffer.dtype))
            return strided(zero, (batch[0] * rows.count * columns.count, 0), *[(1, 1)] * 3)
        start = (rows.cell + self.halo[1][0]) * down + (columns.cell + self.halo[2][0]) * across
        places = (rows.count, down), (columns.count, across)
        taps = (len(rows.taps), down), (len(columns.taps), across)
        return strided(image, batch, *places, *taps, channels, start=start)

    def _places(self, ref: Ref, rows: _Phase, columns: _Phase, phases: int) -> Ref:
        batch, (_, down), (_, across), (channels, step) = axes_of(ref)
        row_stride, column_stride = self.options.strides
        places = (rows.count, down * row_stride), (columns.count, across * column_stride)
        start = rows.first * down + columns.first * across
        return strided(ref, batch, *places, (channels * phases, step), start=start)
