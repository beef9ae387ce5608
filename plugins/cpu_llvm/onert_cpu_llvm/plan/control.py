"""Loops and branches. Their bodies' calls lie in the program's one list, with jumps between."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np

from onert_core import Decline, Graph, Node
from onert_cpu_llvm.buffer import Ref
from onert_cpu_llvm.emit import I32, I64, U8, Index, Pointer
from onert_cpu_llvm.kinds import MOVABLE
from onert_cpu_llvm.lowering import Lowering, Routine, Site
from onert_cpu_llvm.plan.calls import CallRecorder, Jump, Label


class BodySite(Site, Protocol):
    """What control flow needs from the planner, beyond what other lowerings need."""

    @property
    def recorder(self) -> CallRecorder: ...

    @property
    def max_loop_turns(self) -> int: ...

    def jump(self, label: Label, routine: Routine, *refs: Ref) -> None:
        """Append a call. If it leaves the int64 at the first ref other than 0, go to `label`."""

    def lower_body(self, body: Graph, inputs: Sequence[Ref], outputs: Sequence[Ref]) -> None:
        """Append a body's calls. An output may be at an input, which is then overwritten."""


@dataclass(frozen=True)
class _Turn(Routine):
    """Its pointers: whether to leave the loop, the condition, the turns left, and a fault."""

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        leaves, left, fault = (pointers[n].cast(I64) for n in (0, 2, 3))
        proceeds = pointers[1].cast(U8)[0].ne(0).to(I64)
        remaining = left[0] - proceeds
        leaves[0], left[0], fault[0] = 1 - proceeds, remaining, (remaining < 0).to(I64)


@dataclass(frozen=True)
class _Skip(Routine):
    """Its pointers: whether to skip a branch, and the selector. An IF has no `index`."""

    index: int | None

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        if self.index is None:
            skips = pointers[1].cast(U8)[0].eq(0)
        else:
            skips = pointers[1].cast(I32)[0].ne(self.index)
        pointers[0].cast(I64)[0] = skips.to(I64)


class ControlFlow(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        values = (*node.inputs, *node.outputs)
        if others := sorted({value.kind for value in values}.difference(MOVABLE)):
            raise Decline(f"it passes {others[0]} tensors")

    def lower(self, site: Site) -> None:
        (self._loop if self.node.op == "WHILE" else self._branch)(cast(BodySite, site))

    def _loop(self, site: BodySite) -> None:
        condition, body = self.node.bodies
        refs = []
        for n, (first, last) in enumerate(zip(self.node.inputs, self.node.outputs, strict=True)):
            if body.outputs[n] is body.inputs[n]:
                refs.append(site.find(first))
                site.place(last, refs[-1])
            else:
                refs.append(site.write_over(first, last, packed=True))
        proceeds = site.temporary(np.bool_, condition.outputs[0].shape)
        fault = site.fault(
            f"loops have turned {site.max_loop_turns:,} times in this run, which is the limit. "
            "If the model really needs more, raise the setting max_loop_turns"
        )
        start, end = Label(), Label()
        site.recorder.mark(start)
        site.lower_body(condition, refs, [proceeds])
        site.jump(end, _Turn(), site.temporary(np.int64, ()), proceeds, site.recorder.turns, fault)
        site.lower_body(body, refs, refs)
        _go_to(site, start)
        site.recorder.mark(end)

    def _branch(self, site: BodySite) -> None:
        selector, *arguments = map(site.find, self.node.inputs)
        results, end = [site.write(value) for value in self.node.outputs], Label()
        *others, last = self.node.bodies
        for index, body in enumerate(others):
            following, test = Label(), _Skip(None if self.node.op == "IF" else index)
            site.jump(following, test, site.temporary(np.int64, ()), selector)
            site.lower_body(body, arguments, results)
            _go_to(site, end)
            site.recorder.mark(following)
        site.lower_body(last, arguments, results)
        site.recorder.mark(end)


def _go_to(site: BodySite, label: Label) -> None:
    site.jump(label, Jump(), site.constant(np.ones((), np.int64)))
