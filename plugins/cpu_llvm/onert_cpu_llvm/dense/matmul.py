"""FULLY_CONNECTED and BATCH_MATMUL."""

import math

import numpy as np

from onert_core import Array, Decline, Node
from onert_cpu_llvm.buffer import Buffer, Ref
from onert_cpu_llvm.dense import nibbles
from onert_cpu_llvm.dense.dots import Dot, byte_dot
from onert_cpu_llvm.dense.operands import Results, repacked
from onert_cpu_llvm.dense.product import ProductOperands, multiply
from onert_cpu_llvm.dense.rules import OutputRule, RoundOnce, RoundTwice, RoundWide
from onert_cpu_llvm.dense.weighted import DTYPES, WeightedSum
from onert_cpu_llvm.loops.indexing import StridedAxes
from onert_cpu_llvm.lowering import Site, lowers
from onert_cpu_llvm.target import Target
from onert_cpu_llvm.views import axes_of, reshape, strided, transposed


class _RowProduct(WeightedSum):
    def operands(self, site: Site, dot: Dot, x: Ref) -> tuple[Ref, Results]:
        """The rows of `x`, packed or quantized if needed, and the result tensors."""
        leading = x.buffer.shape[:-1]
        in_order = self.is_float or StridedAxes.along(x.buffer, 0, len(leading) + 1).ascends
        if not (x.buffer.is_packed if self.is_hybrid else in_order and x.buffer.strides[-1] == 1):
            x = repacked(site, x)
        results = self.results(site)
        if not self.is_hybrid:
            return x, results
        codes, scales = self.quantize(site, x, math.prod(leading), dot)
        if math.prod(leading) == self.out.size // self.out.shape[-1]:
            leading = self.out.shape[:-1]
        by_row = Buffer.packed(np.float32, (*leading, 2)).strides[:-1]
        buffer = Buffer("float32", (*leading, 1), (*by_row, 0)).broadcast(self.out.shape)
        return codes, Results((*results.refs, scales.viewed(buffer)))


@lowers("FULLY_CONNECTED", dtypes=DTYPES)
class FullyConnected(_RowProduct):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if node.options.weights_format != "DEFAULT":
            raise Decline("its weights are shuffled")
        if self.bias and self.bias.dtype == np.float16:
            self.require_constant()
        if nibbles.block_size(self.weights):
            self.require_constant()
            if not nibbles.takes(self.weights):
                raise Decline("blockwise weights must be 4-bit, symmetric and in whole blocks")

    def rounding(self) -> OutputRule:
        return RoundWide() if self.weights.dtype == np.int16 else RoundOnce(self.out.zero_point)

    def lower(self, site: Site) -> None:
        depth = self.weights.shape[1]
        rows, is_rows = self.x.size // depth, self.x.shape[-1:] == (depth,)
        in_nibbles = self._prefers_nibbles(site.target, rows)
        dot = byte_dot(site.target) if in_nibbles else self.choose_dot(site.target, rows)
        x = site.read(self.x, packed=not is_rows, slack=not self.is_float)
        x, results = self.operands(site, dot, x if is_rows else reshape(x, (rows, depth)))
        if in_nibbles:
            nibbles.multiply_nibbles(site, self, dot, x, results)
            return
        is_known = self.weights.data is not None
        weights = self.centered_weights() if is_known else site.find(self.weights)
        multiply(site, self, dot, ProductOperands(x, 0, weights, results))

    def _prefers_nibbles(self, target: Target, rows: int) -> bool:
        """4-bit weights halve the traffic. On x86 without VNNI they also multiply faster."""
        if self.x.dtype == np.int16 or not (self.is_constant and nibbles.takes(self.weights)):
            return False
        streams = rows <= 2 and self.weights.size > target.cache_bytes // 4
        return streams or not target.byte_dot or bool(nibbles.block_size(self.weights))


@lowers("BATCH_MATMUL", dtypes=(*DTYPES, "int8"))
class BatchMatMul(_RowProduct):
    @property
    def weight_zero_point(self) -> int:
        return super().weight_zero_point if self.out.quantization else 0

    def rounding(self) -> OutputRule:
        return RoundWide() if self.x.dtype == np.int16 else RoundTwice(self.out.zero_point)

    def lower(self, site: Site) -> None:
        *batch, rows, channels = self.out.shape
        is_shared = math.prod(self.weights.shape[:-2]) == 1
        dot = self.choose_dot(site.target, self.out.size // channels if is_shared else rows)
        x = site.read(self.x, slack=not self.is_float)
        x, results = self.operands(site, dot, transposed(x) if self.options.adj_x else x)
        x = x.viewed(x.buffer.broadcast((*batch, *x.buffer.shape[-2:])))

        weights: Array | Ref
        if self.weights.data is None:
            weights = site.find(self.weights)
            weights = weights if self.options.adj_y else transposed(weights)
            weights = strided(weights, *axes_of(weights)[-2 if is_shared else 0 :])
        else:
            weights = self.centered_weights()
            weights = weights if self.options.adj_y else weights.swapaxes(-1, -2)
            weights = weights.reshape(weights.shape[-2 if is_shared else 0 :])
        results = Results(results.refs, 0 if is_shared else len(batch))
        multiply(site, self, dot, ProductOperands(x, 0, weights, results))
