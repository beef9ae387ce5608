"""Lower a chain of elementwise nodes, as its own routine or as another routine's epilogue."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from onert_core import Value
from onert_cpu_llvm.buffer import Buffer, Ref
from onert_cpu_llvm.emit import Expr, Pointer
from onert_cpu_llvm.loops.formula import ChainStep, Formula, as_data
from onert_cpu_llvm.loops.nest import load_strided, typed
from onert_cpu_llvm.loops.passes import SweepChain, is_worth_a_table, sweep, sweep_by_table
from onert_cpu_llvm.lowering import Lowering, Site
from onert_cpu_llvm.numerics.convert import resized
from onert_cpu_llvm.views import pick_axes


class ChainOperand(NamedTuple):
    value: Value
    shape: tuple[int, ...]
    """The shape to broadcast from. It may differ from the value's shape in axes of size 1."""


class Elementwise(Lowering):
    """A node whose one result is a formula of its broadcast operands."""

    _operands: list[ChainOperand] | None = None

    @property
    def cost(self) -> int:
        """The approximate number of instructions for one register of 32-bit values."""
        return 1

    @property
    def result(self) -> Value:
        return self.node.outputs[0]

    @property
    def operands(self) -> list[ChainOperand]:
        # Python 3.11's cached_property holds a lock, which a forked child could inherit locked.
        self._operands = self._operands or self.find_operands()
        return self._operands

    def find_operands(self) -> list[ChainOperand]:
        return [ChainOperand(value, value.shape) for value in self.node.inputs]

    @abstractmethod
    def formula(self) -> Formula: ...

    def lower(self, site: Site) -> None:
        lower_chain(site, [self], [self.result])


@dataclass(frozen=True)
class ChainEpilogue:
    """A chain as an `Epilogue`. Its last operand holds the constants of the steps."""

    operands: tuple[Buffer, ...]
    steps: tuple[ChainStep, ...]

    @classmethod
    def of(cls, operands: Sequence[Ref], steps: tuple[ChainStep, ...]) -> "ChainEpilogue":
        buffers = (ref.buffer for ref in operands)
        return cls(tuple(Buffer(each.dtype, (1,), each.strides[-1:]) for each in buffers), steps)

    def apply(self, vector: Expr, addresses: Sequence[Pointer]) -> Expr:
        *pointers, data = typed(addresses, *self.operands)
        values = [vector]
        for pointer, buffer in zip(pointers, self.operands, strict=False):
            values.append(load_strided(pointer, buffer.strides[-1], vector.lanes))
        for step in self.steps:
            values.append(step.bind(data, vector.lanes)(values))
        return resized(values[-1], vector.type.element)


def lower_chain(site: Site, chain: Sequence[Elementwise], results: Sequence[Value]) -> None:
    operands, shape = _outside_operands(chain), results[0].shape
    steps, positions, data = _link(site, chain, operands)
    wanted = tuple(positions[ChainOperand(value, value.shape)] for value in results)
    recipe = SweepChain(steps, wanted, sum(member.cost for member in chain))
    found = [_spread(site.find(operand.value), operand, shape) for operand in operands]
    if order := _transposed_order(found):
        sources = [ref.viewed(pick_axes(ref.buffer, order)) for ref in found]
        outputs = [site.temporary(value.dtype, sources[0].buffer.shape) for value in results]
    else:
        sources = [_broadcast(site, operand, shape, slack=False) for operand in operands]
        outputs = [site.write(value) for value in results]
    if is_worth_a_table(recipe, sources, outputs):
        sweep_by_table(site, recipe, sources, outputs[0], data)
    else:
        sweep(site, recipe, sources, outputs, data)
    for value, output in zip(results, outputs, strict=True) if order else ():
        back = [order.index(axis) for axis in range(len(shape))]
        site.place(value, output.viewed(pick_axes(output.buffer, back)))


def _transposed_order(sources: Sequence[Ref]) -> list[int]:
    """The axes in memory order if all operands are transposed in the same way, or else [].

    The results are stored in that order too, so transposing them back needs no copy.
    """
    shape = sources[0].buffer.shape
    axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    strides = next(
        (r.buffer.strides for r in sources if all(r.buffer.strides[n] for n in axes)), ()
    )
    if not axes or not strides or strides[axes[-1]] == 1:
        return []
    axes.sort(key=lambda axis: -strides[axis])
    if any(ref.buffer.strides[axes[-1]] not in (0, 1) for ref in sources):
        return []
    return [*(axis for axis in range(len(shape)) if axis not in axes), *axes]


def apply_formula(
    site: Site, formula: Formula, sources: Sequence[Ref], result: Ref, cost: int = 1
) -> None:
    """Apply one formula to broadcast tensors. Lowerings with several passes use this."""
    data = bytearray()
    arguments = [(n, ref.buffer.dtype) for n, ref in enumerate(sources)]
    step = ChainStep.of(formula, arguments, result.buffer.dtype, data)
    spread = [ref.viewed(ref.buffer.broadcast(result.buffer.shape)) for ref in sources]
    recipe = SweepChain((step,), (len(sources),), cost)
    sweep(site, recipe, spread, [result], site.constant(as_data(data)))


def lower_epilogue(
    site: Site, start: Value, chain: Sequence[Elementwise], result: Value
) -> tuple[ChainEpilogue, list[Ref]]:
    """The epilogue that turns `start` into `result`, and where its operands are."""
    others = [operand for operand in _outside_operands(chain) if operand.value is not start]
    steps, _, data = _link(site, chain, [ChainOperand(start, start.shape), *others])
    refs = [_broadcast(site, operand, result.shape, slack=True) for operand in others]
    refs.append(data.viewed(Buffer.packed(data.buffer.dtype, ()).broadcast(result.shape)))
    return ChainEpilogue.of(refs, steps), refs


def _outside_operands(chain: Sequence[Elementwise]) -> list[ChainOperand]:
    written = {member.result for member in chain}
    read = dict.fromkeys(operand for member in chain for operand in member.operands)
    return [operand for operand in read if operand.value not in written]


def _link(
    site: Site, chain: Sequence[Elementwise], inputs: Sequence[ChainOperand]
) -> tuple[tuple[ChainStep, ...], dict[ChainOperand, int], Ref]:
    positions = {operand: position for position, operand in enumerate(inputs)}
    steps, data = [], bytearray()
    for member in chain:
        arguments = [(positions[operand], operand.value.dtype) for operand in member.operands]
        steps.append(ChainStep.of(member.formula(), arguments, member.result.dtype, data))
        positions[ChainOperand(member.result, member.result.shape)] = len(positions)
    return tuple(steps), positions, site.constant(as_data(data))


def _broadcast(site: Site, operand: ChainOperand, shape: Sequence[int], *, slack: bool) -> Ref:
    return _spread(site.read(operand.value, slack=slack and operand.value.size > 1), operand, shape)


def _spread(ref: Ref, operand: ChainOperand, shape: Sequence[int]) -> Ref:
    aligned = ref.buffer.reshaped(operand.shape)
    assert aligned is not None
    return ref.viewed(aligned.broadcast(shape))
