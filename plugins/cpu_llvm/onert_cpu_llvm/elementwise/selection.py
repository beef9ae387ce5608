"""Ops that pick each result from among their operands."""

import numpy as np

from onert_core import Value
from onert_cpu_llvm.emit import Expr, maximum, minimum, select
from onert_cpu_llvm.kinds import NUMBERS
from onert_cpu_llvm.loops.chain import ChainOperand, Elementwise
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.lowering import lowers


@lowers("MAXIMUM", "MINIMUM", dtypes=NUMBERS)
class Extremum(Elementwise):
    def formula(self) -> Formula:
        return Formula(maximum if self.node.op == "MAXIMUM" else minimum)


@lowers("SELECT", "SELECT_V2", dtypes=(*NUMBERS, "bool"))
class Select(Elementwise):
    def find_operands(self) -> list[ChainOperand]:
        if self.result.size == 1:  # The result may then have a lower rank than the operands.
            return [ChainOperand(value, ()) for value in self.node.inputs]
        condition, x, y = self.node.inputs
        shape = condition.shape if condition.size != 1 else ()
        if self.node.op == "SELECT":  # a rank-one condition picks along the first axis
            shape += (1,) * (self.result.rank - len(shape))
        return [ChainOperand(condition, shape), ChainOperand(x, x.shape), ChainOperand(y, y.shape)]

    def formula(self) -> Formula:
        return Formula(_select)


@lowers("ONE_HOT", dtypes=(*NUMBERS, "bool"))
class OneHot(Elementwise):
    def find_operands(self) -> list[ChainOperand]:
        indices, _, on, off = self.node.inputs
        axis = self.node.options.axis % self.result.rank
        depth = self.result.shape[axis]
        positions = Value.of(indices.kind, (depth,), data=np.arange(depth))
        return [
            ChainOperand(indices, (*indices.shape[:axis], 1, *indices.shape[axis:])),
            ChainOperand(positions, (depth, *[1] * (indices.rank - axis))),
            ChainOperand(on, ()),
            ChainOperand(off, ()),
        ]

    def formula(self) -> Formula:
        return Formula(_one_hot)


def _select(condition: Expr, x: Expr, y: Expr) -> Expr:
    return select(condition.ne(0), x, y)


def _one_hot(index: Expr, position: Expr, on: Expr, off: Expr) -> Expr:
    return select(index.eq(position), on, off)
