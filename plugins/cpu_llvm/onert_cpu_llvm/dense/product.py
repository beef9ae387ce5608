"""Plan one call of `MatrixProduct`: choose its tiles and pack its weights."""

import math
from dataclasses import dataclass

import numpy as np

from onert_core import Array
from onert_cpu_llvm.buffer import Buffer, Ref
from onert_cpu_llvm.dense.any_rows import AnyRows, tiling_for_any_rows
from onert_cpu_llvm.dense.dots import Dot, fits_bytes
from onert_cpu_llvm.dense.matrix import MatrixProduct
from onert_cpu_llvm.dense.operands import Results
from onert_cpu_llvm.dense.packing import PackWeights
from onert_cpu_llvm.dense.sparse import skipping_zeros
from onert_cpu_llvm.dense.streams import MANY_WEIGHTS, Streams
from onert_cpu_llvm.dense.tile import Terms, Tile, pack
from onert_cpu_llvm.dense.tiling import Tiling, fastest
from onert_cpu_llvm.dense.unpacked import Operand, UnpackedProduct, unpacked_slices, unpacked_tile
from onert_cpu_llvm.dense.weighted import WeightedSum
from onert_cpu_llvm.emit import I8, Type
from onert_cpu_llvm.loops.indexing import NO_AXES, Grid, StridedAxes
from onert_cpu_llvm.lowering import Routine, Site

_BYTES_PER_CYCLE = 24  # the rate at which weights load from the second-level cache


@dataclass(frozen=True)
class ProductOperands:
    """The operands of a batch of matrix products. The leading axes match those of the results."""

    x: Ref
    """The input, of shape [*matrices, *rows, *taps, run]. Row addresses never decrease."""
    tap_axes: int
    weights: Array | Ref
    """Shape [*matrices, channels, terms]. Matrices broadcast. Constants have no zero point."""
    results: Results
    grouped: bool = False
    """Whether each matrix has output channels of its own."""


def multiply(site: Site, op: WeightedSum, dot: Dot, product: ProductOperands) -> None:
    x, weights, results = product.x.buffer, product.weights, product.results
    grid = Grid.of(x, results.matrix_axes, product.tap_axes + 1)
    terms = Terms.of(StridedAxes.along(x, -product.tap_axes - 1, -1), x.shape[-1])
    known = None if isinstance(weights, Ref) else weights.reshape(-1, weights.shape[-1])
    first_channels = NO_AXES
    if product.grouped or known is not None:
        first_channels = _starts(_shape(weights)[:-2], results.shape[-1], results)
    output, pointers = op.output(
        site, results, op.finishing(site.target, dot, known), first_channels
    )
    if isinstance(weights, Ref) and terms.taps.count == 1:
        shape = (*results.shape[: results.matrix_axes], *weights.buffer.shape[-2:])
        layout = Grid.of(weights.buffer.broadcast(shape), results.matrix_axes)
        kernels = Operand(_source(op, weights), -op.weight_zero_point, layout)
        if small := unpacked_tile(site.target, dot, grid.rows.count, terms.run, kernels):
            inputs = Operand(Type.of(x.dtype), op.code_offset(dot), grid)
            slices = unpacked_slices(output.channels, small, site.threads)
            unpacked = UnpackedProduct(dot, inputs, kernels, terms.run, output, small, slices)
            site.call(unpacked, product.x, weights, *pointers)
            return

    tiling = Tiling(site.target, dot, grid.rows, terms, output)
    may_vary = site.resized and known is not None and not product.tap_axes
    for_any_rows = tiling_for_any_rows(tiling) if may_vary else None
    tiling, tile = for_any_rows or fastest(tiling, known is not None)
    is_large = known is not None and math.prod(_shape(weights)[-2:]) >= MANY_WEIGHTS
    streamed = tiling.streamed_tile() if is_large and not site.weights_stay_cached else None
    tile = streamed or tile
    dot, source, code_offset = tiling.dot, Type.of(x.dtype), op.code_offset(dot)
    row_sums = False
    if isinstance(weights, Ref):
        packed = _pack_later(site, op, weights, terms, dot, tile)
    else:
        matrices = weights.reshape(-1, *weights.shape[-2:])
        row_sums = dot.weight == I8 and not fits_bytes(weights)
        zero_point = op.weight_zero_point - 128 * (op.weights.dtype == np.uint8) if row_sums else 0
        packed = site.derived(_pack_now, matrices, zero_point, terms, dot, tile.one_row)

    count, weight_bytes = grid.matrices.count, packed.buffer.size * packed.buffer.itemsize
    panels, slices = tiling.splits(
        tile, count, site.threads, staged=source != dot.element or code_offset != 0
    )
    streams = Streams(slices)
    if streamed:
        streams = Streams.of(output.channels, tile.width, tile.height * tile.vectors, site)
    routine = MatrixProduct(
        dot,
        source,
        code_offset,
        grid,
        *tiling.passes(tile),
        _starts(_shape(weights)[:-2], packed.buffer.shape[1], results),
        row_sums,
        output,
        tile,
        panels,
        streams,
        estimate=max(count * tiling.cycles(tile), weight_bytes / _BYTES_PER_CYCLE),
    )
    chosen: Routine = routine
    if for_any_rows:
        chosen = AnyRows.of(routine)
    elif known is not None and site.reads_rectified:
        chosen = skipping_zeros(routine, terms, known, site)
    site.call(chosen, product.x, packed, *pointers)


def _shape(weights: Array | Ref) -> tuple[int, ...]:
    return weights.buffer.shape if isinstance(weights, Ref) else weights.shape


def _starts(matrices: tuple[int, ...], size: int, results: Results) -> StridedAxes:
    """For each result matrix, the offset of its block in a broadcast array of `size` blocks."""
    blocks = Buffer.packed(np.uint8, (*matrices, size))
    return StridedAxes.along(blocks.broadcast((*results.shape[: results.matrix_axes], size)), 0, -1)


def _pack_now(weights: Array, zero_point: int, terms: Terms, dot: Dot, tile: Tile) -> Array:
    if not zero_point:
        return pack(weights, terms, dot, tile)
    zero_points = np.full((len(weights), tile.lanes, weights.shape[2]), zero_point)
    return np.hstack([pack(each, terms, dot, tile) for each in (weights + zero_point, zero_points)])


def _source(op: WeightedSum, weights: Ref) -> Type:
    return I8 if op.is_hybrid else Type.of(weights.buffer.dtype)


def _pack_later(
    site: Site, op: WeightedSum, weights: Ref, terms: Terms, dot: Dot, tile: Tile
) -> Ref:
    grid = Grid.of(weights.buffer, len(weights.buffer.shape) - 2)
    routine = PackWeights(_source(op, weights), op.weight_zero_point, grid, terms, dot, tile)
    packed = site.temporary(dot.weight.dtype, (routine.work, routine.matrix_size))
    site.call(routine, weights, packed)
    return packed
