"""Choose a matrix product's tiles and panels from its shapes and the target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from onert_cpu_llvm.buffer import ceil_div, round_up
from onert_cpu_llvm.dense.dots import Dot
from onert_cpu_llvm.dense.output import Output
from onert_cpu_llvm.dense.streams import CACHE_LINE
from onert_cpu_llvm.dense.tile import Terms, Tile, count_ways
from onert_cpu_llvm.loops.indexing import NO_AXES, Partition, StridedAxes
from onert_cpu_llvm.target import Target

L1_BUDGET = 16 << 10
"""The bytes of data to keep in the first-level cache: half of the smallest common size."""

_LOADS_PER_CYCLE = 2
_INSTRUCTIONS_PER_CYCLE = 4
_ADDRESS_REGISTERS = 8  # rows that are unevenly spaced each need an address register
_L2_BUDGET = 192 << 10  # the bytes of data to keep in the second-level cache
_ROWS_PER_FETCH = 128  # with this many rows, the cost of fetching a weight is negligible
_UNITS_PER_THREAD = 4
_SHORT_SUM = 32  # steps
_SMALL_TILE = 12  # vectors of totals
_HALF_VECTOR_COST = 0.54  # relative to a full one, on a target that `splits_vectors`
_SHARED = 1 << 17  # the number of weights from which a copy for each shape would matter


def choose_lanes(target: Target, channels: int) -> int:
    """The vector length for these channels: a full register, or less if they fit in less."""
    lanes = target.lanes
    while lanes > 4 and channels <= lanes // 2:
        lanes //= 2
    return lanes


@dataclass(frozen=True)
class Tiling:
    """A cost model of one matrix product."""

    target: Target
    dot: Dot
    rows: StridedAxes
    terms: Terms
    output: Output
    tallest: int = 16
    """The most rows that a tile may have."""

    def best_tile(self, constant: bool) -> Tile:
        """A tile's width decides how weights are packed.

        Large constant weights get one width for any number of rows, so all shapes share them.
        """
        tiles = list(self._candidates())
        if constant and self.output.channels * self.terms.taps.count * self.terms.run >= _SHARED:
            vectors = self.target.registers // 8
            tiles = [tile for tile in tiles if tile.vectors == vectors] or tiles
        return min(tiles, key=self.cycles)

    def streamed_tile(self) -> Tile | None:
        """The tile of one stream, if there are so few rows that memory limits the speed."""
        dot, lanes, vectors = self.dot, self.target.lanes, self.target.registers // 8
        is_plain = dot.spread == 1 and dot.spare_registers(self.target) <= 1
        if not is_plain or self.rows.count > 2 or self.output.channels < 2 * vectors * lanes:
            return None
        step_bytes = vectors * lanes * dot.depth * dot.weight.size
        return Tile(self.rows.count, vectors, lanes, ceil_div(CACHE_LINE, step_bytes))

    def spreads(self) -> Iterator["Tiling"]:
        """Yield this tiling and, if the channels leave lanes empty, one for each spread."""
        yield self
        if self.output.channels % self.target.lanes:
            for bits in range(1, self.target.lanes.bit_length()):
                yield replace(self, dot=replace(self.dot, spread=1 << bits))

    def cycles(self, tile: Tile) -> float:
        """The estimated cycles for one matrix."""
        vectors = ceil_div(self.output.channels, tile.lanes)
        is_half = self.target.splits_vectors and tile.lanes * self.dot.spread < self.target.lanes
        return (_HALF_VECTOR_COST if is_half else 1) * sum(
            down * across * self._tile_cycles(tile, height, width)
            for height, down in _pieces(self.rows.count, tile.height)
            for width, across in _pieces(vectors, tile.vectors)
        )

    def passes(self, tile: Tile) -> tuple[StridedAxes, Terms]:
        """Cut long sums into passes, so that one pass's weights stay in cache for a panel."""
        step_bytes = tile.width * self.dot.depth * self.dot.weight.size
        most_steps = self.target.cache_bytes // 8 // step_bytes
        if self.rows.count < 2 * tile.height or self.terms.steps(self.dot) <= 2 * most_steps:
            return NO_AXES, self.terms
        return self.terms.in_passes(self.dot, most_steps)

    def splits(
        self, tile: Tile, matrices: int, threads: int, staged: bool
    ) -> tuple[Partition, Partition]:
        """Split the rows into panels that fit in cache, and the channels among threads."""
        rows, channels, size = self.rows.count, self.output.channels, self.dot.element.size
        weight_bytes = channels * self.terms.steps(self.dot) * 4 * self.dot.spread
        input_bytes = (self.rows.last + self.terms.run) * size
        budget = L1_BUDGET if weight_bytes <= L1_BUDGET else _L2_BUDGET
        if staged:  # input that two panels share is converted twice
            budget = max(budget, 4 * self.terms.taps.last * size)
        panels = 1 + (input_bytes + rows * channels * self.output.element.size) // budget
        if weight_bytes > self.target.cache_bytes // 2:  # each panel reloads them from memory
            panels = min(panels, ceil_div(rows, _ROWS_PER_FETCH))
        slices = 1
        if threads > 1 and matrices * panels < threads * _UNITS_PER_THREAD:
            if weight_bytes > input_bytes and channels >= 2 * threads * tile.width:
                slices = threads
            else:
                panels = round_up(panels, threads)
        panels = max(1, min(panels, rows // tile.height))
        return Partition(rows, tile.height, panels), Partition(channels, tile.width, slices)

    def _candidates(self) -> Iterator[Tile]:
        registers = self.target.registers - self.dot.spare_registers(self.target)
        # The results of a small tile are finished while the next tile is multiplied.
        most = _SMALL_TILE if self.terms.steps(self.dot) <= _SHORT_SUM else registers
        for lanes in self._lane_choices():
            for vectors in range(1, min(8, ceil_div(self.output.channels, lanes)) + 1):
                for height in range(1, min(self.tallest, self.rows.count, most // vectors) + 1):
                    fits = height * vectors + min(height, vectors) + 1 <= registers
                    if fits and (height <= _ADDRESS_REGISTERS or self.rows.has_one_stride(height)):
                        yield Tile(height, vectors, lanes, self._unroll(height * vectors))

    def _lane_choices(self) -> Iterator[int]:
        """The channels in a vector. Half vectors are a choice if they leave fewer lanes empty."""
        channels, spread, half = self.output.channels, self.dot.spread, self.target.lanes // 2
        yield choose_lanes(self.target, channels * spread) // spread
        is_uneven = channels > half and ceil_div(channels, half) % 2
        if self.target.splits_vectors and spread == 1 and is_uneven:
            yield half

    def _unroll(self, totals: int) -> int:
        words = self.terms.words(self.dot)
        if words * totals <= 64:
            return words
        wanted = max(1, 24 // totals)
        return next((n for n in (8, 4, 2) if n <= wanted and (words % n == 0 or totals < 8)), 1)

    def _tile_cycles(self, tile: Tile, height: int, vectors: int) -> float:
        dot, totals, loads = self.dot, height * vectors, height + vectors
        arithmetic = totals * dot.cycles(self.target) + vectors * dot.widens / 2
        issue = (2 * arithmetic + loads + 3 / tile.unroll) / _INSTRUCTIONS_PER_CYCLE
        latency = dot.latency(self.target) / count_ways(self.target, tile.unroll, totals)
        # The bottlenecks do not overlap perfectly, so the smaller ones add a little.
        limits = (arithmetic, loads / _LOADS_PER_CYCLE, issue, latency)
        step = max(limits) + 0.1 * sum(limits) + 0.1 * vectors
        walks = (self.rows, *(grid.rows for grid in self.output.grids))
        addresses = height * sum(not walk.has_one_stride(tile.height) for walk in walks)
        masks = self.terms.taps.count * (dot.element.is_float and self.terms.run % dot.spread > 0)
        gathering = sum(ceil_div(vectors, 1 << n) for n in range(1, dot.spread.bit_length()))
        finishing = ceil_div(vectors, dot.spread) * self.output.cycles + 2 * gathering + masks
        return self.terms.steps(dot) * step + height * finishing + addresses + 10


@lru_cache(maxsize=256)
def fastest(tiling: Tiling, constant: bool) -> tuple[Tiling, Tile]:
    tilings = tiling.spreads() if constant else [tiling]
    choices = [(each, each.best_tile(constant)) for each in tilings]
    return min(choices, key=lambda choice: choice[0].cycles(choice[1]))


def _pieces(total: int, size: int) -> list[tuple[int, int]]:
    """The sizes of the tiles that cover `total`, and how many there are of each."""
    whole, odd = divmod(total, size)
    return [(size, whole), (odd, 1)] if odd else [(size, whole)]
