"""Ops that build their result from copies. Operands computed directly into it are not copied."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from onert_core import Array, Value
from onert_cpu_llvm.buffer import Halo, Ref
from onert_cpu_llvm.kinds import MOVABLE
from onert_cpu_llvm.loops.border import fill_halo
from onert_cpu_llvm.loops.chain import apply_formula
from onert_cpu_llvm.loops.lookup import LOOKUP_COST, lookup
from onert_cpu_llvm.lowering import Lowering, Site, lowers
from onert_cpu_llvm.numerics.codes import nearest
from onert_cpu_llvm.views import along, permute, reshape


@lowers("CONCATENATION", "PACK", dtypes=MOVABLE)
class Join(Lowering):
    joins_inputs = True

    def parts(self, result: Ref) -> Iterable[tuple[Value, Ref]]:
        return [(part, place) for part, place, recoded in self._places(result) if not recoded]

    def lower(self, site: Site) -> None:
        (out,) = self.node.outputs
        for part, place, recoded in self._places(site.write(out)):
            if recoded:
                table = lookup(_recoding(part, out))
                apply_formula(site, table, [site.read(part, slack=False)], place, LOOKUP_COST)
            else:
                site.copy(site.find(part), place)

    def _places(self, result: Ref) -> Iterator[tuple[Value, Ref, bool]]:
        node, start = self.node, 0
        rank = len(result.buffer.shape)
        axis = node.options.axis % rank
        recodings = [False] * len(node.inputs) if node.op == "PACK" else node.options.rescaled(node)
        for part, recoded in zip(node.inputs, recodings, strict=True):
            stop = start + (part.shape[axis] if part.rank == rank else 1)
            if part.size:
                yield part, reshape(along(result, axis, range(start, stop)), part.shape), recoded
            start = stop


def _recoding(part: Value, out: Value) -> Array:
    """A table from a uint8 operand's codes to the result's, computed in float32 as LiteRT does."""
    with np.errstate(all="ignore"):
        gain = np.float32(part.scale) * (np.float32(1) / np.float32(out.scale))
        steps = np.arange(256, dtype=np.float32) * gain + np.float32(-part.zero_point) * gain
        return (nearest(steps) + out.zero_point).clip(0, 255).astype(np.uint8)


class _Padding(Lowering):
    joins_inputs = True

    @property
    def margins(self) -> Halo:
        return tuple(map(tuple, self.node.inputs[1].data.tolist()))

    def parts(self, result: Ref) -> Iterable[tuple[Value, Ref]]:
        x = self.node.inputs[0]
        return [(x, result.window([before for before, _ in self.margins], x.shape))]

    def write_interior(self, site: Site) -> Ref:
        result = site.write(self.node.outputs[0])
        for x, interior in self.parts(result):
            site.copy(site.find(x), interior)
        return result


@lowers("PAD", "PADV2", dtypes=MOVABLE)
class Pad(_Padding):
    def lower(self, site: Site) -> None:
        (out,), given = self.node.outputs, (*self.node.inputs, None)[2]
        zero = np.array(out.zero_point or 0, out.dtype)
        value = site.find(given) if given else site.constant(zero)
        fill_halo(site, self.write_interior(site), self.margins, value)


@lowers("MIRROR_PAD", dtypes=MOVABLE)
class MirrorPad(_Padding):
    def lower(self, site: Site) -> None:
        result, skip = self.write_interior(site), int(self.node.options.mode == "REFLECT")
        for axis in reversed(range(len(self.margins))):
            # Later axes are already padded. Earlier axes have only their interior so far.
            known = result
            for earlier, (before, after) in enumerate(self.margins[:axis]):
                known = along(known, earlier, range(before, known.buffer.shape[earlier] - after))
            before, after = self.margins[axis]
            edge = result.buffer.shape[axis] - after
            for margin, mirrored in (
                (range(before), range(before + skip, 2 * before + skip)),
                (range(edge, edge + after), range(edge - after - skip, edge - skip)),
            ):
                site.copy(along(known, axis, mirrored[::-1]), along(known, axis, margin))


@lowers("TILE", dtypes=MOVABLE)
class TileCopies(Lowering):
    def lower(self, site: Site) -> None:
        (x, multiples), (out,) = self.node.inputs, self.node.outputs
        pairs = zip(multiples.data.tolist(), x.shape, strict=True)
        split = [extent for pair in pairs for extent in pair]
        source = reshape(site.find(x), [each for extent in x.shape for each in (1, extent)])
        site.copy(source.viewed(source.buffer.broadcast(split)), reshape(site.write(out), split))


@lowers("DEPTH_TO_SPACE", "SPACE_TO_DEPTH", dtypes=MOVABLE)
class DepthBlocks(Lowering):
    def lower(self, site: Site) -> None:
        (x,), (out,), block = self.node.inputs, self.node.outputs, self.node.options.block_size
        deep, wide = (x, out) if self.node.op == "DEPTH_TO_SPACE" else (out, x)
        (batch, rows, columns, _), depth = deep.shape, wide.shape[3]

        def in_blocks(ref: Ref, value: Value) -> Ref:
            if value is wide:
                return reshape(ref, (batch, rows, block, columns, block, depth))
            split = reshape(ref, (batch, rows, columns, block, block, depth))
            return permute(split, (0, 1, 3, 2, 4, 5))

        site.copy(in_blocks(site.find(x), x), in_blocks(site.write(out), out))


@lowers("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", dtypes=MOVABLE)
class BatchBlocks(Lowering):
    def halos(self) -> dict[Value, Halo]:
        return {self.node.inputs[0]: self._margins()} if self.node.op == "SPACE_TO_BATCH_ND" else {}

    def lower(self, site: Site) -> None:
        x, (out,), margins = self.node.inputs[0], self.node.outputs, self._margins()
        if self.node.op == "SPACE_TO_BATCH_ND":
            site.copy(*self._matched(site.read(x, halo=margins), site.write(out)))
            return
        shape = [n + sum(margin) for n, margin in zip(out.shape, margins, strict=True)]
        uncropped = site.temporary(out.dtype, shape)
        site.copy(*self._matched(uncropped, site.find(x))[::-1])
        site.place(out, uncropped.window([before for before, _ in margins], out.shape))

    def _margins(self) -> Halo:
        x, _, margins = self.node.inputs
        rest = [(0, 0)] * (x.rank - 1 - len(margins.data))
        return ((0, 0), *map(tuple, margins.data.tolist()), *rest)

    def _matched(self, spatial: Ref, batched: Ref) -> tuple[Ref, Ref]:
        """View both tensors with the axes [*position in the block, batch, *block index, *rest]."""
        blocks, shape = self.node.inputs[1].data.tolist(), batched.buffer.shape
        count, batch = len(blocks), shape[0] // math.prod(blocks)
        interleaved = [extent for pair in zip(shape[1:], blocks, strict=False) for extent in pair]
        split = [batch, *interleaved, *shape[count + 1 :]]
        places = range(2, 2 * count + 1, 2)
        order = [*places, *(axis for axis in range(len(split)) if axis not in places)]
        stacked = reshape(batched, [*blocks, batch, *shape[1:]])
        return permute(reshape(spatial, split), order), stacked
