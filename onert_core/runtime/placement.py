"""Ask backends for each node, in the selector's order, and record the reason for the choice."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from onert_core.config.select import DEFAULT_ORDER, Rule, Selector
from onert_core.ir.graph import Graph, Node
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, Hints
from onert_core.runtime.backends import resolve
from onert_core.runtime.steps import Placed, blamed, place
from onert_core.util.errors import Decline, Unsupported

CORE = "core"

INLINED = "inlined: the ops of its body are placed one by one"
_PROVISIONAL = "provisional until its shapes are known"


@dataclass(frozen=True)
class Placement:
    """Which backend runs an op, and why."""

    index: int
    op: str
    """The op's name, or a composite's own name."""
    dtype: str
    backend: str
    reason: str
    subgraph: int = 0
    origin: str = ""
    """For an op in a composite's body, that composite, as in `op 3 (odml.rms_norm "y")`."""


class Placer:
    """In its methods, `refused` holds the reasons of backends that must not be asked again."""

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self._placements: dict[tuple[int, ...], Placement] = {}
        self._built: dict[tuple[int, ...], tuple[Graph, ...]] = {}
        """The latest body of each composite that builds one."""
        self._added: dict[tuple[int, ...], None] = {}
        """The keys of the nodes that the graph passes have added."""

    def placements(self, graph: Graph) -> list[Placement]:
        """The latest placement of each node in `graph`, and in the bodies that run op by op."""
        own = [self._latest(node) for part in self.graphs_to_run(graph) for node in part.nodes]
        return own + [self._placements[key] for key in self._added if key in self._placements]

    def graphs_to_run(self, graph: Graph, in_regions: bool = True) -> Iterator[Graph]:
        """`graph` and its bodies, without the bodies of composites that are taken whole.

        `in_regions` says whether to include the bodies of control flow that a compiler has taken.
        """
        seen, pending = {graph}, deque([graph])
        while pending:
            part = pending.popleft()
            yield part
            for node in part.nodes:
                is_listed = in_regions and node.options.run_by_core and not node.is_composite
                bodies = self._built.get(node.key, node.bodies)
                if bodies and (is_listed or self._latest(node).backend == CORE):
                    pending.extend(body for body in dict.fromkeys(bodies) if body not in seen)
                    seen.update(bodies)

    def place(
        self, node: Node, hints: Hints, constant: bool = False, refused: Mapping[str, str] = {}
    ) -> Placed:
        """Give a specialised node to the first backend that accepts it."""
        rule, declined = self._selector.rule_for(node), dict(refused)
        attempts = self._attempts(rule, hints, constant)
        if placed := self._first_to_accept(node, attempts, declined, refused):
            self.note(node, _reason(rule, declined, constant), placed.backend.name)
            return replace(placed, constant=True) if constant else placed
        raise self._nobody_takes(node, rule, declined)

    def place_compiled(self, nodes: Sequence[Node], hints: Hints) -> dict[Node, Placed]:
        """Place a run at once, if one compiler comes first for it and has compiled it before.

        It accepted each node then, so they get the places and reasons that `place` would give.
        Nodes with bodies are left out, since they have rules of their own.
        """
        rules = {node: self._selector.rule_for(node) for node in nodes if not node.bodies}
        firsts = {next(self._candidates(rule), None) for rule in set(rules.values())}
        backend = firsts.pop() if len(firsts) == 1 else None
        if not backend or not backend.abilities or any(map(backend.kernel_of, rules)):
            return {}
        with blamed(lambda: f"compiling from {nodes[0]}", backend):
            if not backend.abilities.has_compiled(nodes, hints):
                return {}
        for node, rule in rules.items():
            self.note(node, _reason(rule, {}), backend.name)
        return {node: Placed(node, backend, None, hints) for node in rules}

    def preview(self, nodes: Sequence[Node]) -> None:
        """Show each compiler the nodes for which it comes first, before it is asked for each."""
        by_rule: dict[Rule | None, list[Node]] = {}
        for node in nodes:
            if not node.bodies and not node.options.run_by_core:
                by_rule.setdefault(self._selector.rule_for(node), []).append(node)
        for rule, group in by_rule.items():
            backend = next(self._candidates(rule), None)
            if backend and backend.abilities:
                with blamed(partial("the ops from {}".format, group[0]), backend):
                    backend.abilities.preview(group)

    def may_take_whole(self, node: Node) -> bool:
        """Whether there is any backend to which this composite should be offered."""
        return next(self._claimants(node), None) is not None

    def place_whole(
        self, node: Node, hints: Hints, refused: Mapping[str, str] = {}
    ) -> Placed | None:
        """Give a specialised composite to the first backend that accepts it whole, if any does."""
        declined = dict(refused)
        attempts = ((backend, hints) for backend in self._claimants(node))
        placed = self._first_to_accept(node, attempts, declined, refused)
        reason = _reason(self._selector.rule_for(node), declined)
        if placed:
            self.note(node, f"taken whole; {reason}", placed.backend.name)
        else:
            self.note(node, f"inlined: {reason}")
        return placed

    def region_compiler(self, node: Node) -> Backend | None:
        """The first backend that takes control flow, unless an earlier one claims an op inside."""
        parts = (part for body in node.bodies for part in body.with_bodies())
        ops = {(n.op, n.dtype) for part in parts for n in part.nodes if not n.options.run_by_core}
        for backend in self._candidates(self._selector.rule_for(node)):
            if backend.takes_control_flow:
                return backend
            if not ops or any(backend.claims(*op) for op in ops):
                break
        return None

    def note(self, node: Node, reason: str, backend: str = CORE) -> None:
        self._placements[node.key] = _placement(node, backend, reason)

    def note_body(self, node: Node) -> None:
        if node.options.builds_body:
            self._built[node.key] = node.bodies

    def note_removed(self, before: Sequence[Node], after: Sequence[Node]) -> None:
        """Record which nodes the graph passes have removed, and which they have added."""
        kept, old = dict.fromkeys(node.key for node in after), {node.key for node in before}
        self._added |= {key: None for key in kept if key not in old}
        for node in before:
            if node.key not in kept:
                self.note(node, "not run: a graph pass removed it")

    def _latest(self, node: Node) -> Placement:
        return self._placements.get(node.key) or self._predict(node)

    def _first_to_accept(
        self,
        node: Node,
        attempts: Iterable[tuple[Backend, Hints]],
        declined: dict[str, str],
        refused: Mapping[str, str],
    ) -> Placed | None:
        """Adds the reason of each backend that declines to `declined`."""
        for backend, hints in attempts:
            if backend.name in refused:
                continue
            try:
                placed = place(backend, node, hints)
            except Decline as decline:
                declined[backend.name] = str(decline)
                continue
            declined.pop(backend.name, None)
            return replace(placed, refused=refused) if refused else placed
        return None

    def _attempts(
        self, rule: Rule | None, hints: Hints, constant: bool
    ) -> Iterator[tuple[Backend, Hints]]:
        """Backends are loaded only when they are reached. Compiling for one use is tried last."""
        postponed = []
        for backend in self._candidates(rule):
            if backend.compiler and (constant or hints.eager):
                postponed.append(backend)
            if not (backend.compiler and constant):
                yield backend, hints
        for backend in postponed:
            yield backend, replace(hints, eager=False)

    def _candidates(self, rule: Rule | None) -> Iterator[Backend]:
        for backend in rule.backends if rule else self._selector.backends:
            name = backend if isinstance(backend, str) else backend.name
            yield resolve(backend, name in self._selector.isolated)

    def _claimants(self, node: Node) -> Iterator[Backend]:
        """The backends that claim a composite, up to the first that can run its ops instead."""
        rule = self._selector.rule_for(node)
        ops = [op for body in node.bodies for op in body.nodes if not op.options.run_by_core]
        has_ops = ops or not node.options.needs_body
        for backend in self._candidates(rule):
            if backend.claims_whole(node):
                is_named = rule and rule.pattern.names_an_op
                if not is_named and any(self._has_own_rule(inner, rule) for inner in ops):
                    return
                yield backend
            elif has_ops and all(backend.claims(inner.op, inner.dtype) for inner in ops):
                return

    def _has_own_rule(self, inner: Node, outer: Rule | None) -> bool:
        rule = self._selector.rule_for(inner)
        return rule is not None and rule is not outer and rule.pattern.names_an_op

    def _predict(self, node: Node) -> Placement:
        """The placement of a node that has not been planned, going by op and dtype alone."""
        rule, declined = self._selector.rule_for(node), {}
        if node.is_composite:
            if claimant := next(self._claimants(node), None):
                reason = f"taken whole; {_reason(rule, {})}; {_PROVISIONAL}"
                return _placement(node, claimant.name, reason)
            return _placement(node, CORE, INLINED)
        if node.options.run_by_core:
            return _placement(node, CORE, "the core runs control flow and holds state")
        for backend in self._candidates(rule):
            try:
                backend.check_claim(node.op, node.dtype)
            except Decline as decline:
                declined[backend.name] = str(decline)
                continue
            return _placement(node, backend.name, f"{_reason(rule, declined)}; {_PROVISIONAL}")
        raise self._nobody_takes(node, rule, declined)

    def _nobody_takes(self, node: Node, rule: Rule | None, declined: dict[str, str]) -> Unsupported:
        reasons = "; ".join(
            f"{name} declined ({why.rstrip('.')})" for name, why in declined.items()
        )
        if rule:
            problem = f'the rule "{rule.pattern}" from {rule.source} cannot be met for {node.dtype}'
        else:
            problem = f"no listed backend takes {node.op} on {node.dtype}"
        if node.origin and (composite := self._placements.get(node.origin.key)):
            reasons += f". {composite.op} was {composite.reason.rstrip('.')}"
        others = _installed_for(node, [name for name in DEFAULT_ORDER if name not in declined])
        advice = f"{others[-1]} has a kernel for it" if others else "A plugin can add a kernel"
        return Unsupported(f"{node}: {problem}: {reasons}. {advice}; see `onert-core ops`.")


def _placement(node: Node, backend: str, reason: str) -> Placement:
    origin = node.origin.label if node.origin else ""
    return Placement(node.index, node.op, node.dtype, backend, reason, node.subgraph, origin)


def _reason(rule: Rule | None, declined: dict[str, str], constant: bool = False) -> str:
    parts = [f'the rule "{rule.pattern}" from {rule.source}'] if rule else []
    parts += [f"{name} declined: {why}" for name, why in declined.items()]
    if constant:
        parts.append("a constant, computed once")
    return "; ".join(parts) or "first in the backend order"


def _installed_for(node: Node, names: Sequence[str]) -> list[str]:
    """Those of these backends that are installed and claim the node."""
    installed = [name for name in names if name in registry.current().backends]
    return [name for name in installed if resolve(name).claims(node.op, node.dtype)]
