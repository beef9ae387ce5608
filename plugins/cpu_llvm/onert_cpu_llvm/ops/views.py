"""Ops whose results are views of their operand's memory. They usually need no call."""

from abc import abstractmethod
from collections.abc import Iterable

import numpy as np

from onert_core import Value
from onert_cpu_llvm.buffer import Buffer, Ref
from onert_cpu_llvm.kinds import MOVABLE
from onert_cpu_llvm.lowering import Lowering, Site, lowers
from onert_cpu_llvm.views import along, permute, reshape, take


@lowers("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "DENSIFY", dtypes=MOVABLE)
class Reshape(Lowering):
    def parts(self, result: Ref) -> Iterable[tuple[Value, Ref]]:
        x = self.node.inputs[0]
        if buffer := result.buffer.reshaped(x.shape):
            yield x, result.viewed(buffer)

    def lower(self, site: Site) -> None:
        x, (out,) = self.node.inputs[0], self.node.outputs
        source = site.find(x)
        if not source.buffer.reshaped(out.shape):
            source = site.read(x, packed=True, slack=False)
        site.place(out, reshape(source, out.shape))


class _View(Lowering):
    def lower(self, site: Site) -> None:
        x, (out,) = self.node.inputs[0], self.node.outputs
        site.place(out, self.view(site.find(x), out))

    @abstractmethod
    def view(self, x: Ref, out: Value) -> Ref: ...


@lowers("SLICE", "STRIDED_SLICE", dtypes=MOVABLE)
class Slice(_View):
    def view(self, x: Ref, out: Value) -> Ref:
        return reshape(take(x, self.node.options.ranges(*self.node.inputs)), out.shape)


@lowers("TRANSPOSE", dtypes=MOVABLE)
class Transpose(_View):
    def view(self, x: Ref, out: Value) -> Ref:
        return permute(x, self.node.inputs[1].data.tolist())


@lowers("REVERSE_V2", dtypes=MOVABLE)
class Reverse(_View):
    def view(self, x: Ref, out: Value) -> Ref:
        axes = {axis % out.rank for axis in self.node.inputs[1].data.ravel().tolist()}
        return take(x, [range(n)[:: -1 if a in axes else 1] for a, n in enumerate(out.shape)])


@lowers("BROADCAST_TO", dtypes=MOVABLE)
class Broadcast(_View):
    def view(self, x: Ref, out: Value) -> Ref:
        return x.viewed(x.buffer.broadcast(out.shape))


@lowers("FILL", "ZEROS_LIKE", dtypes=MOVABLE)
class Fill(Lowering):
    def lower(self, site: Site) -> None:
        (out,), zeros = self.node.outputs, self.node.op == "ZEROS_LIKE"
        value = site.constant(np.zeros((), out.dtype)) if zeros else site.find(self.node.inputs[1])
        site.place(out, value.viewed(Buffer.packed(out.dtype, ()).broadcast(out.shape)))


@lowers("SPLIT", "SPLIT_V", "UNPACK", dtypes=MOVABLE)
class SplitViews(Lowering):
    def lower(self, site: Site) -> None:
        node = self.node
        if node.op == "UNPACK":
            x, axis = node.inputs[0], node.options.axis
        else:
            x, given = node.inputs[::-1] if node.op == "SPLIT" else node.inputs[::2]
            axis = given.data.item()
        source, start = site.find(x), 0
        for out in node.outputs:
            stop = start + (1 if node.op == "UNPACK" else out.shape[axis])
            if out.size:
                site.place(
                    out, reshape(along(source, axis % x.rank, range(start, stop)), out.shape)
                )
            start = stop
