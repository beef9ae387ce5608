"""A tracer that offers composites and control flow to the backends, to be taken whole."""

from collections.abc import Sequence
from typing import Any

from onert_core.ir.graph import Graph, Node, Value
from onert_core.passes.indexing import IndexRewriter
from onert_core.passes.inlining import CannotInline
from onert_core.passes.tracing import Budget
from onert_core.runtime.planner import Planner
from onert_core.runtime.regions import REGION_OPS, make_region
from onert_core.runtime.state import State
from onert_core.runtime.steps import Placed
from onert_core.runtime.variables import VariableTracer
from onert_core.util.errors import InputError, ModelError


class OfferingTracer(VariableTracer):
    """A composite is offered before it is inlined. Control flow is offered if inlining fails."""

    def __init__(
        self,
        planner: Planner,
        state: State,
        offers_loops: bool,
        outer: "OfferingTracer | None" = None,
    ) -> None:
        turns = planner.hints.max_loop_turns
        # The bodies of regions share a budget, which failed inlining outside them does not use up.
        self._region_budget: Budget = outer._region_budget if outer else Budget.of(turns)
        budget = self._region_budget if outer else Budget.of(turns)
        super().__init__(planner.evaluate, budget, state, outer)
        self._planner, self._offers_loops = planner, offers_loops
        self.taken: dict[Node, Placed] = outer.taken if outer else {}
        """The composites and regions that a backend has taken whole."""
        self.rewritten: list[Node] = outer.rewritten if outer else []
        """The nodes in the bodies of regions that `IndexRewriter` has replaced."""

    def add_calling_op(self, node: Node, inputs: Sequence[Any]) -> bool:
        if node.is_composite and (placed := self._planner.offer_composite(node, inputs)):
            self._add_taken(node, placed, placed.node.outputs)
            return True
        # An observer must see each op of a stored body under that body's own values.
        inlines = node.options.builds_body or (node.is_composite and self._planner.on_stage)
        if self._planner.observer and not inlines:
            return False
        loads, stores = dict(self.loads), dict(self.stores)
        if super().add_calling_op(node, inputs):
            return True
        self.loads, self.stores = loads, stores
        is_offered = node.op in REGION_OPS and (self._offers_loops or node.op != "WHILE")
        return is_offered and self._add_region(node, inputs)

    def _add_region(self, node: Node, inputs: Sequence[Value]) -> bool:
        planner, earlier = self._planner, len(self.rewritten)
        backend = planner.placer.region_compiler(node)
        if backend is None:
            return False
        try:
            region = make_region(node, inputs, self, self._body_tracer)
        except (CannotInline, ModelError, InputError):  # a real error is raised again at run time
            planner.placer.note(node, "the core runs it: its bodies do not have fixed shapes")
            return False
        if not any(value.size for value in region.node.outputs):
            return False
        placed = planner.offer_region(region.node, backend, self.taken)
        if placed:
            self._add_taken(node, placed, region.results)
            self.stores |= region.stores
            for inner in self.rewritten[earlier:]:
                planner.placer.note(inner, "compiled as an index with a fixed shape", backend.name)
        return placed is not None

    def _body_tracer(self) -> VariableTracer:
        return _BodyTracer(self._planner, self._state, self._offers_loops, self)

    def _add_taken(self, original: Node, placed: Placed, results: Sequence[Value]) -> None:
        self.taken[placed.node] = placed
        self.nodes.append(placed.node)
        self.bound.update(zip(original.outputs, results, strict=True))


class _BodyTracer(OfferingTracer):
    """Traces a region's body, where a slice at a computed position must get a fixed shape."""

    def __init__(
        self, planner: Planner, state: State, offers_loops: bool, outer: OfferingTracer
    ) -> None:
        super().__init__(planner, state, offers_loops, outer)
        self._rewriter = IndexRewriter(self.nodes)

    def add(self, node: Node) -> bool:
        inputs = [value and self.lookup(value) for value in node.inputs]
        if self._rewriter.open_slices.keys().isdisjoint(inputs) and super().add(node):
            return True
        result = self._rewriter.rewrite(node, inputs)
        self.bound[node.outputs[0]] = result
        self.rewritten.append(node)
        return True

    def inline_body(self, body: Graph, arguments: Sequence[Value]) -> Sequence[Value]:
        results = super().inline_body(body, arguments)
        if not self._rewriter.open_slices.keys().isdisjoint(results):
            raise CannotInline
        return results
