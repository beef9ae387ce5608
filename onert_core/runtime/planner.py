"""Turn nodes whose shapes are known into steps, on the backends that the selector chooses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.passes import inline_and_fold
from onert_core.passes.inlining import CannotInline, require_same_encoding
from onert_core.passes.tracing import Folded
from onert_core.plugin.backend import Backend, Compiled, Hints
from onert_core.runtime.control import RegionRunner
from onert_core.runtime.placement import CORE, INLINED, Placer
from onert_core.runtime.steps import Placed, Schedule, Step, as_function, make_steps, place
from onert_core.util.errors import Decline, InputError, ModelError

Observer: TypeAlias = Callable[[Node, str, Sequence[Any], Sequence[Array]], Sequence[Array]]
"""Gets a node, its backend's name, its inputs and its results. Returns the results to use."""


@dataclass(frozen=True)
class Planner:
    placer: Placer
    hints: Hints
    observer: Observer | None
    instrument: Callable[[Step], Step] | None
    on_stage: Callable[[Graph], None] | None = None
    folded: Folded = field(default_factory=dict)

    def steps(
        self, placed: Sequence[Placed], wanted: Sequence[Value], updates: Mapping[Value, Value] = {}
    ) -> list[Step]:
        """Steps that compute the `wanted` values. They may write `updates` in place."""
        updates = {} if self.observer or self.instrument else updates
        steps = make_steps(placed, wanted, self.observer is None, self.place_again, updates)
        if self.instrument:
            steps = list(map(self.instrument, steps))
        return [_observed(step, self.observer) for step in steps] if self.observer else steps

    def alone(self, node: Node, constant: bool = False) -> Callable[..., list[Array]]:
        """One specialised node, which may run only once, as a function of all its inputs."""
        placed = self.placer.place(node, replace(self.hints, eager=True), constant)
        schedule = Schedule(self.steps([placed], node.outputs), node.outputs)

        def run(*operands: Any) -> list[Array]:
            arrays = dict(zip(node.inputs, operands, strict=True))
            schedule.run(arrays)
            return [arrays[value] for value in node.outputs]

        return run

    def evaluate(self, node: Node, operands: Sequence[Any]) -> Sequence[Array]:
        """Compute a constant."""
        return self.alone(node, constant=True)(*operands)

    def place(self, node: Node) -> Placed:
        if node.is_composite:
            return self.placer.place_whole(node, self.hints) or self._by_its_body(node)
        if node.options.run_by_core:
            return self._by_the_core(node, "the core runs it, as it runs the op around it")
        return self.placer.place(node, self.hints)

    def place_all(self, nodes: Sequence[Node], taken: Mapping[Node, Placed]) -> list[Placed]:
        """Place the nodes of a stage, except for those that are `taken` already."""
        is_one_run = not self.observer and not self.hints.eager
        known = self.placer.place_compiled(nodes, self.hints) if is_one_run else {}
        if not known:
            self.placer.preview([node for node in nodes if node not in taken])
        return [taken.get(node) or known.get(node) or self.place(node) for node in nodes]

    def place_again(self, item: Placed, decline: Decline) -> Placed:
        """Give a node to the next backend, because its compiler declined the run that it is in."""
        node, hints = item.node, replace(item.hints, eager=item.hints.eager or item.constant)
        refused = {**item.refused, item.backend.name: f"when compiling, {decline}"}
        if node.is_composite:
            return self.placer.place_whole(node, hints, refused) or self._by_its_body(node)
        if node.options.run_by_core:
            reason = f"{item.backend.name} declined: {refused[item.backend.name]}"
            return self._by_the_core(node, reason)
        return self.placer.place(node, hints, item.constant, refused)

    def offer_composite(self, node: Node, inputs: Sequence[Value]) -> Placed | None:
        """Ask the backends that claim this composite to take it whole, for these inputs.

        The node that they see has a body with known shapes and no control flow.
        """
        self.placer.note_body(node)
        if not self.placer.may_take_whole(node):
            self.placer.note(node, INLINED)
            return None
        if all(value.data is not None for value in inputs):
            self.placer.note(node, "inlined: all of its inputs are constants")
            return None
        try:
            body = inline_and_fold(node.bodies[0], inputs, self.evaluate, self.hints.max_loop_turns)
            require_same_encoding(body.outputs, node.outputs)
        except (CannotInline, ModelError, InputError):  # a real error is raised when the body runs
            self.placer.note(node, "not offered whole: its body has state, or depends on data")
            return None
        if any(inner.options.random for inner in body.nodes):
            self.placer.note(node, "inlined: its body draws random numbers")
            return None
        outputs = tuple(
            replace(value, shape=result.shape, shape_signature=None)
            for value, result in zip(node.outputs, body.outputs, strict=True)
        )
        whole = replace(node, inputs=tuple(inputs), outputs=outputs, bodies=(body,))
        return self.placer.place_whole(whole, self.hints)

    def offer_region(
        self, node: Node, backend: Backend, taken: Mapping[Node, Placed]
    ) -> Placed | None:
        """Give a region to a backend, if all nodes of its bodies go to that backend's compiler.

        `taken` holds the composites and regions in the bodies, which are placed already.
        """
        for inner in (inner for body in node.bodies for inner in body.nodes):
            placed = taken.get(inner) or self.place(inner)
            if placed.kernel or placed.backend is not backend:
                self.placer.note(node, f"the core runs it: {inner} is on {placed.backend.name}")
                return None
        try:
            placed = place(backend, node, self.hints)
        except Decline as decline:
            self.placer.note(node, f"{backend.name} declined: {decline}")
            return None
        self.placer.note(node, "taken with its bodies, whose shapes are fixed", backend.name)
        return placed

    def _by_the_core(self, node: Node, reason: str) -> Placed:
        """For a region that a backend accepted at first and declined later."""
        self.placer.note(node, reason)
        bodies = [self._as_function(body) for body in node.bodies]
        runner = RegionRunner(node, bodies, self.hints.max_loop_turns)
        return Placed(node, Backend(CORE), runner, self.hints)

    def _by_its_body(self, node: Node) -> Placed:
        """For a composite that a backend accepted at first and declined later."""
        return Placed(node, Backend(CORE), self._as_function(node.bodies[0]), self.hints)

    def _as_function(self, body: Graph) -> Compiled:
        return as_function(body, self.steps([*map(self.place, body.nodes)], body.outputs))


def _observed(step: Step, observer: Observer) -> Step:
    (node,) = step.graph.nodes

    def run(*arrays: Array) -> Sequence[Array]:
        given = dict(zip(step.graph.inputs, arrays, strict=True))
        operands = [value and given.get(value, value.data) for value in node.inputs]
        try:
            results = step.run(*arrays)
        except (Exception, SystemExit) as error:
            raise step.blame(error)  # noqa: B904  (blame sets the cause)
        return observer(node, step.backend.name, operands, results)

    return replace(step, run=run, blames_itself=True)
