"""Call a C kernel in several layouts of memory, and name what it does wrong there."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import operands
from onert_core.targets.connection import Faulted
from onert_core.targets.messages import Placing, RunReply, Setup, bytes_of, junk
from onert_core.util.errors import BackendError, Crashed, Misbehaved
from onert_core.util.wording import counted

_NEEDS_ALIGNMENT = "it needs aligned buffers, but did not ask for them"
_ASK = "Set node->alignment in its prepare function."
_DEPENDENCES = {
    "guard_seed": "it reads outside a buffer: its result depends on the bytes past or before one",
    "scratch_seed": "it reads uninitialised scratch: its result depends on what the scratch held",
    "output_seed": "it reads an uninitialised output: its result depends on what the output held",
}


class _FailedStatus(BackendError):
    """A kernel's run function returned a status other than 0."""


class CheckedCall:
    """One node on one set of inputs. `run` makes a single call on the target."""

    def __init__(
        self, node: Node, inputs: Sequence[bytes], scratch: int, run: Callable[[Setup], RunReply]
    ) -> None:
        self._node, self._inputs, self._scratch, self._run = node, inputs, scratch, run

    def once(self, setup: Setup) -> RunReply:
        """Make one call, and check its guards, its inputs and its status."""
        try:
            reply = self._run(setup)
        except Faulted as fault:
            raise self._explained(fault) from None
        self._check_guards(reply)
        for position, content in enumerate(self._inputs):
            if reply.buffers[position].checksum != zlib.crc32(content):
                raise Misbehaved(f"it wrote into {self._name(position)}.")
        if reply.status:
            raise _FailedStatus(f"its run function returned the status {reply.status}.")
        return reply

    def thoroughly(self, seed: int, has_pages: bool) -> RunReply:
        """Call it with aligned and misaligned buffers, other junk, and inputs at guard pages."""
        aligned = Setup.seeded(Placing.ALIGNED, seed)
        misaligned = Setup.seeded(Placing.MISALIGNED, seed + 128)
        first = self.once(aligned)
        try:
            second = self.once(misaligned)
        except (Crashed, Misbehaved) as failure:
            self.once(misaligned._replace(placing=Placing.ALIGNED))  # raises if junk is the cause
            raise _needs_alignment(failure) from None
        except _FailedStatus as failure:
            raise _needs_alignment(failure) from None
        for placing in (Placing.END_AT_PAGE, Placing.START_AT_PAGE) if has_pages else ():
            self.once(misaligned._replace(placing=placing))
        if first.outputs != second.outputs:
            self._check_written(first, second, aligned.output_seed, misaligned.output_seed)
            if not self._node.options.random:
                self._find_dependence(aligned, first, misaligned, second)
        return second

    def _check_guards(self, reply: RunReply) -> None:
        # A long overrun also reaches the guard before the next buffer, so "past" is named first.
        for side, words in (("past", "past the end of"), ("before", "before the start of")):
            for position, state in enumerate(reply.buffers):
                distance, is_lower_bound = getattr(state, side)
                if distance:
                    size = ("at least " if is_lower_bound else "") + counted(distance, "byte")
                    place = f"{words} {self._name(position)}"
                    problem = f"it wrote {size} {place}, which has {self._size(position)}."
                    raise Misbehaved(problem, symptom=f"it wrote {place}")

    def _explained(self, fault: Faulted) -> Crashed:
        """Name the buffer, if the faulting address lies in the guard page beside one."""
        position, offset = fault.report.buffer, fault.report.offset
        if not 0 <= position < len(self._sizes) or 0 <= offset < self._sizes[position]:
            return Crashed(fault.reason, symptom=fault.symptom)
        distance = -offset if offset < 0 else offset - self._sizes[position] + 1
        place = f"{'before the start' if offset < 0 else 'past the end'} of {self._name(position)}"
        # A write beside an input has already shown in its guard bytes, unless it is far away.
        verb = "read" if position < len(self._inputs) and distance <= 64 else "touched memory"
        return Crashed(
            f"it {verb} {counted(distance, 'byte')} {place}, which has {self._size(position)}, "
            f"and hit a guard page.{fault.evidence}",
            symptom=f"it {verb} {place}",
        )

    def _check_written(self, first: RunReply, second: RunReply, seed: int, other: int) -> None:
        """A value is unwritten if it holds the junk of each call."""
        for position, value in enumerate(self._node.outputs):
            unwritten = _holds_junk(first.outputs[position], value, seed)
            unwritten &= _holds_junk(second.outputs[position], value, other)
            if unwritten.any():
                name = self._name(len(self._inputs) + 1 + position)
                raise Misbehaved(
                    f"it left {unwritten.sum():,} of the {counted(value.size, 'value')} of {name} "
                    f"unwritten{_where(unwritten)}",
                    symptom=f"it left values of {name} unwritten",
                )

    def _find_dependence(
        self, aligned: Setup, first: RunReply, misaligned: Setup, second: RunReply
    ) -> None:
        """The two calls differ. Change one thing at a time, to find which one matters."""
        if self.once(aligned).outputs != first.outputs:
            raise Misbehaved("two calls on the same inputs and the same memory differ.")
        pairs = ((aligned, first, misaligned), (misaligned, second, aligned))
        for setup, reply, opposite in pairs:
            for seed, problem in _DEPENDENCES.items():
                changed = setup._replace(**{seed: getattr(opposite, seed)})
                if self.once(changed).outputs != reply.outputs:
                    if setup is aligned:
                        raise Misbehaved(f"{problem}.")
                    raise _needs_alignment(Misbehaved(f"{problem}."))
        # A kernel may take another path for aligned buffers, which may round in another way.
        results = zip(arrays_of(first, self._node), arrays_of(second, self._node), strict=True)
        if any(a.dtype.kind in "iu" and _distance(a, b) > 2 for a, b in results):
            raise _needs_alignment(Misbehaved("it gives other results."))

    @property
    def _sizes(self) -> list[int]:
        return [*map(len, self._inputs), self._scratch, *map(bytes_of, self._node.outputs)]

    def _size(self, position: int) -> str:
        return counted(self._sizes[position], "byte")

    def _name(self, position: int) -> str:
        if position >= len(self._inputs):
            output = position - len(self._inputs) - 1
            return f"output {output}" if output >= 0 else "the scratch"
        names = [operand.name for operand in operands(type(self._node.options))]
        return f"input {position} ({names[min(position, len(names) - 1)]})"


def arrays_of(reply: RunReply, node: Node) -> list[Array]:
    return [
        np.frombuffer(content, value.dtype).reshape(value.shape).copy()
        for content, value in zip(reply.outputs, node.outputs, strict=True)
    ]


def _needs_alignment(failure: BackendError) -> BackendError:
    kind = Crashed if isinstance(failure, Crashed) else Misbehaved
    problem = f"{_NEEDS_ALIGNMENT}. {_ASK} With misaligned ones, {failure.reason}"
    return kind(problem, symptom=_NEEDS_ALIGNMENT)


def _holds_junk(content: bytes, value: Value, seed: int) -> Any:
    same = np.frombuffer(content, np.uint8) == np.frombuffer(junk(len(content), seed), np.uint8)
    return same.reshape(*value.shape, value.dtype.itemsize).all(-1)


def _where(unwritten: Array) -> str:
    """Where the values lie. A vector loop without its tail leaves the end of each row."""
    flat = np.ravel(unwritten)
    if flat.all():
        return "."
    for rows, what in ((flat[None], ""), (flat.reshape(-1, unwritten.shape[-1]), " of each row")):
        start = int(rows[0].argmax())
        if start and rows[:, start:].all() and not rows[:, :start].any():
            return f": the last {rows.shape[1] - start}{what}. Is a vector loop's tail missing?"
    return f", the first at {np.argwhere(unwritten)[0].tolist()}."


def _distance(a: Array, b: Array) -> float:
    return float(np.abs(a.astype(np.float64) - b).max(initial=0))
