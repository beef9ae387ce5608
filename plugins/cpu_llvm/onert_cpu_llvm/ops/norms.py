"""Float ops that are built from a few reductions and elementwise passes."""

import math
import operator

import numpy as np

from onert_cpu_llvm.buffer import Ref
from onert_cpu_llvm.emit import F32, F64, Expr, clamp, fma, intrinsic
from onert_cpu_llvm.loops.chain import apply_formula
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.loops.reduce import Fold, reduce_axes
from onert_cpu_llvm.lowering import Lowering, Site, lowers
from onert_cpu_llvm.numerics.activations import RANGES, fused_activation
from onert_cpu_llvm.ops.reduction import divided
from onert_cpu_llvm.views import along, reshape


@lowers("INSTANCE_NORM", dtypes=["float32"])
class InstanceNorm(Lowering):
    """Sums in float64, which is precise enough to compute the variance as E[x^2] - E[x]^2."""

    def lower(self, site: Site) -> None:
        (x, *affine), (out,), options = self.node.inputs, self.node.outputs, self.node.options
        axes, source = options.reduced_axes(x.rank), site.read(x, slack=False)
        shape = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
        mean, square, gain, centre = (
            site.temporary(dtype, shape) for dtype in (np.float64,) * 2 + (np.float32,) * 2
        )
        average = Formula(divided, count=math.prod(x.shape[axis] for axis in axes))
        reduce_axes(site, source, axes, mean, Fold(operator.add, F64), average)
        reduce_axes(site, source, axes, square, Fold(operator.add, F64, _squared), average)

        def by_channel(ref: Ref) -> Ref:
            return reshape(ref, [ref.buffer.size, *[1] * (x.rank == 3)])

        gamma, beta = (by_channel(site.read(v, packed=True, slack=False)) for v in affine)
        scaling = Formula(_gain, epsilon=np.float32(options.epsilon))
        apply_formula(site, scaling, [mean, square, gamma], gain, 30)
        apply_formula(site, Formula(_single), [mean], centre)
        finish = Formula(_standardised, limits=RANGES[fused_activation(self.node)])
        apply_formula(site, finish, [source, centre, gain, beta], site.write(out), 3)


def _squared(x: Expr, *_: object) -> Expr:
    return x.to(F64) * x.to(F64)


def _gain(mean: Expr, square: Expr, gamma: Expr, epsilon: Expr) -> Expr:
    variance = clamp(square - mean * mean, 0.0, None)
    return gamma / intrinsic("sqrt", variance + epsilon.to(F64)).to(F32)


def _single(x: Expr) -> Expr:
    return x.to(F32)


def _standardised(x: Expr, mean: Expr, gain: Expr, beta: Expr, limits: tuple[float, float]) -> Expr:
    return clamp(fma(x - mean, gain, beta), *limits)


@lowers("ROPE", dtypes=["float32"])
class Rope(Lowering):
    def lower(self, site: Site) -> None:
        (out,), length = self.node.outputs, self.node.outputs[0].shape[-1]
        refs = [site.read(value, slack=False) for value in self.node.inputs]
        x, sin, cos = (ref.viewed(ref.buffer.broadcast(out.shape)) for ref in refs)
        if self.node.options.mode == "GPT_NEOX":
            firsts, seconds = range(length // 2), range(length // 2, length)
        else:
            firsts, seconds = range(0, length, 2), range(1, length, 2)
        for own, other, sign in ((firsts, seconds, -1), (seconds, firsts, 1)):
            *sources, result = (along(r, out.rank - 1, own) for r in (x, sin, cos, site.write(out)))
            partner = along(x, out.rank - 1, other)
            apply_formula(site, Formula(_rotated, sign=sign), [partner, *sources], result, 2)


def _rotated(partner: Expr, x: Expr, sin: Expr, cos: Expr, sign: int) -> Expr:
    return fma(x, cos, partner * sin if sign > 0 else -(partner * sin))
