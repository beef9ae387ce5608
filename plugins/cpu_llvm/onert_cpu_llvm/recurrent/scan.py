"""The loop over sequences and time that all recurrent ops share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from onert_core import Array, Decline, Node, Value
from onert_cpu_llvm.buffer import ALIGNMENT, Buffer, Ref, round_up
from onert_cpu_llvm.emit import U8, Index, Pointer, Type, const, loop
from onert_cpu_llvm.loops.indexing import StridedAxes
from onert_cpu_llvm.loops.nest import typed
from onert_cpu_llvm.lowering import Lowering, Routine, Site
from onert_cpu_llvm.recurrent.product import GateMatrix, InputProduct
from onert_cpu_llvm.target import Target
from onert_cpu_llvm.views import along, permute, reshape


class TimeStep(Protocol):
    """One time step of one sequence. Implementations are hashable."""

    @property
    def cycles(self) -> float: ...

    @property
    def scratch(self) -> int: ...

    def emit(
        self,
        terms: Pointer,
        states: Sequence[Pointer],
        constants: Mapping[str, Pointer],
        scratch: Pointer,
    ) -> Pointer:
        """Update the states, which are padded to whole vectors. Return the result's address.

        `terms` holds the product of this step's input with its weights.
        """


def row_bytes(count: int) -> int:
    """The bytes for `count` 32-bit values, padded to whole vectors."""
    return round_up(4 * count, ALIGNMENT)


def row_count(x: Value) -> int:
    return x.size // x.shape[-1]


@dataclass(frozen=True)
class _Scan(Routine):
    """Its pointers are the terms, the result, the old states, the new states and the constants."""

    step: TimeStep
    terms: Buffer
    """The input's products. They have the shape [batch, time, channels], and so has the result."""
    result: Buffer
    states: tuple[tuple[Type, int], ...]
    """The type and the length of each state, for one sequence."""
    constants: tuple[tuple[str, Type], ...]

    @property
    def work(self) -> int:
        return self.terms.shape[0]

    @property
    def cycles(self) -> float:
        return self.terms.shape[0] * self.terms.shape[1] * self.step.cycles

    @property
    def scratch(self) -> int:
        return sum(row_bytes(length) for _, length in self.states) + self.step.scratch

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        (terms, result), rest = typed(pointers, self.terms, self.result), iter(pointers[2:])
        before, after = ([next(rest).cast(type) for type, _ in self.states] for _ in range(2))
        constants = {name: next(rest).cast(type) for name, type in self.constants}
        states, lengths = [], [length for _, length in self.states]
        for type, length in self.states:
            states.append(scratch.cast(type))
            scratch += row_bytes(length)

        with loop(begin, end) as batch:
            for state, source, length in zip(states, before, lengths, strict=True):
                # Stale bytes in the spare lanes could be denormals, which are slow.
                last_line = state.cast(U8) + (row_bytes(length) - ALIGNMENT)
                last_line.store(const(0, U8.vector(ALIGNMENT)))
                state.copy_from(source + batch * length, length)
            with loop(self.terms.shape[1]) as time:
                row = terms + batch * self.terms.strides[0] + time * self.terms.strides[1]
                place = result + batch * self.result.strides[0] + time * self.result.strides[1]
                place.copy_from(
                    self.step.emit(row, states, constants, scratch), self.result.shape[2]
                )
            for state, destination, length in zip(states, after, lengths, strict=True):
                (destination + batch * length).copy_from(state, length)


@dataclass(frozen=True)
class Direction:
    """One direction of a recurrent op: forward or backward in time."""

    step: TimeStep
    x: Value
    of_input: GateMatrix
    width: int
    """The length of its result for one time step."""
    states: Sequence[Value]
    constants: Mapping[str, Array]


class Recurrence(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if not all(value.size for value in node.inputs if value):
            raise Decline("it has an empty operand")

    @abstractmethod
    def directions(self, target: Target) -> list[Direction]: ...

    def require_constant(self, *weights: Value | None) -> None:
        if any(value and value.data is None for value in weights):
            raise Decline("its weights are not constant")

    def lower(self, site: Site) -> None:
        directions, outputs = self.directions(site.target), self.node.outputs
        new_states = iter(outputs[-len(self.node.options.state_operands) :])
        is_merged = getattr(self.node.options, "merge_outputs", False)
        for backward, each in enumerate(directions):
            terms = self._by_batch(self._input_terms(site, each))
            result = self._by_batch(site.write(outputs[0 if is_merged else backward]))
            first = directions[0].width * (backward and is_merged)
            result = along(result, 2, range(first, first + each.width))
            batch, time, _ = terms.buffer.shape
            if backward:
                terms, result = (along(ref, 1, range(time)[::-1]) for ref in (terms, result))
            before = [site.read(state, packed=True, slack=False) for state in each.states]
            after = [site.write(next(new_states), packed=True) for _ in each.states]
            routine = _Scan(
                each.step,
                terms.buffer,
                result.buffer,
                tuple((Type.of(state.dtype), state.size // batch) for state in each.states),
                tuple((name, Type.of(data.dtype)) for name, data in each.constants.items()),
            )
            constants = map(site.constant, each.constants.values())
            site.call(routine, terms, result, *before, *after, *constants)

    def _input_terms(self, site: Site, direction: Direction) -> Ref:
        (product, data), dtype = direction.of_input, self.node.dtype
        x = site.read(direction.x, slack=dtype != "float32")
        *shape, _ = x.buffer.shape
        rows = StridedAxes.of(shape, [step * x.buffer.itemsize for step in x.buffer.strides[:-1]])
        terms = site.temporary(
            "int32" if dtype == "qint8" else "float32", (*shape, product.channels)
        )
        site.call(InputProduct(product, rows), x, site.constant(data), terms)
        return terms

    def _by_batch(self, ref: Ref) -> Ref:
        if len(ref.buffer.shape) == 2:
            return reshape(ref, (ref.buffer.shape[0], 1, ref.buffer.shape[1]))
        return permute(ref, (1, 0, 2)) if self.node.options.time_major else ref
