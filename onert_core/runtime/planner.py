"""Turn nodes whose shapes are known into steps, on the backends that the selector chooses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.passes import inline_and_fold
from onert_core.passes.inlining import CannotInline, require_same_encoding
from onert_core.plugin.backend import Backend, Hints
from onert_core.runtime.placement import CORE, INLINED, Placer
from onert_core.runtime.steps import Placed, Schedule, Step, as_function, make_steps
from onert_core.util.errors import Decline, InputError, ModelError

Observer: TypeAlias = Callable[[Node, str, Sequence[Any], Sequence[Array]], Sequence[Array]]
"""Gets a node, its backend's name, its inputs and its results. Returns the results to use."""


@dataclass(frozen=True)
class Planner:
    placer: Placer
    hints: Hints
    observer: Observer | None
    instrument: Callable[[Step], Step] | None
    max_loop_turns: int

    def steps(self, placed: Sequence[Placed], wanted: Sequence[Value]) -> list[Step]:
        """Steps that compute the `wanted` values."""
        steps = make_steps(placed, wanted, self.observer is None, self.place_again)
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
        return self.placer.place(node, self.hints)

    def place_again(self, item: Placed, decline: Decline) -> Placed:
        """Give a node to the next backend, because its compiler declined the run that it is in."""
        node, hints = item.node, replace(item.hints, eager=item.hints.eager or item.constant)
        refused = {**item.refused, item.backend.name: f"when compiling, {decline}"}
        if node.is_composite:
            return self.placer.place_whole(node, hints, refused) or self._by_its_body(node)
        return self.placer.place(node, hints, item.constant, refused)

    def offer_composite(self, node: Node, inputs: Sequence[Value]) -> Placed | None:
        """Ask the backends that claim this composite to take it whole, for these inputs.

        The node that they see has a body with known shapes and no control flow.
        """
        if not self.placer.may_take_whole(node):
            self.placer.note(node, INLINED)
            return None
        if all(value.data is not None for value in inputs):
            self.placer.note(node, "inlined: all of its inputs are constants")
            return None
        try:
            body = inline_and_fold(node.bodies[0], inputs, self.evaluate, self.max_loop_turns)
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

    def _by_its_body(self, node: Node) -> Placed:
        """For a composite that a backend accepted at first and declined later."""
        body: Graph = node.bodies[0]
        steps = self.steps([self.place(inner) for inner in body.nodes], body.outputs)
        return Placed(node, Backend(CORE), as_function(body, steps), self.hints)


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
