"""Ask backends for each node, as the selector orders them, and keep the reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from onert_core.config.select import DEFAULT_ORDER, Rule, Selector
from onert_core.ir.graph import Graph, Node
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, Hints
from onert_core.runtime.backends import resolve
from onert_core.runtime.steps import Placed, place
from onert_core.util.errors import Decline, Unsupported

CORE = "core"


@dataclass(frozen=True)
class Placement:
    """Which backend runs an op, and why."""

    index: int
    op: str
    dtype: str
    backend: str
    reason: str
    subgraph: int = 0


class Placer:
    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self._placements: dict[tuple[int, int], Placement] = {}

    def placements(self, graph: Graph) -> list[Placement]:
        """The latest placement of each node in `graph` and its bodies."""
        nodes = (node for part in graph.with_bodies() for node in part.nodes)
        return [self._placements.get((n.subgraph, n.index)) or self._foresee(n) for n in nodes]

    def place(self, node: Node, hints: Hints, constant: bool = False) -> Placed:
        """The first backend that accepts a specialised node."""
        rule, declined = self._selector.rule_for(node), {}
        for backend, asked in self._attempts(rule, hints, constant):
            try:
                placed = place(backend, node, asked)
            except Decline as decline:
                declined[backend.name] = str(decline)
                continue
            declined.pop(backend.name, None)
            reason = _reason(rule, declined, constant)
            self._placements[node.subgraph, node.index] = _placement(node, backend.name, reason)
            return placed
        raise _nobody_takes(node, rule, declined)

    def _attempts(
        self, rule: Rule | None, hints: Hints, constant: bool
    ) -> Iterator[tuple[Backend, Hints]]:
        """Backends are loaded only as they are reached. Compiling for one use is a last resort."""
        put_off = []
        for backend in self._candidates(rule):
            if backend.compiler and (constant or hints.eager):
                put_off.append(backend)
            if not (backend.compiler and constant):
                yield backend, hints
        for backend in put_off:
            yield backend, replace(hints, eager=False)

    def _candidates(self, rule: Rule | None) -> Iterator[Backend]:
        for backend in rule.backends if rule else self._selector.backends:
            name = backend if isinstance(backend, str) else backend.name
            yield resolve(backend, name in self._selector.isolated)

    def _foresee(self, node: Node) -> Placement:
        """The placement of a node that has not been planned, going by op and dtype alone."""
        if node.options.run_by_core:
            return _placement(node, CORE, "the core runs control flow and holds state")
        rule, declined = self._selector.rule_for(node), {}
        for backend in self._candidates(rule):
            try:
                backend.check_claim(node.op, node.dtype)
            except Decline as decline:
                declined[backend.name] = str(decline)
                continue
            reason = f"{_reason(rule, declined)}; provisional until its shapes are known"
            return _placement(node, backend.name, reason)
        raise _nobody_takes(node, rule, declined)


def _placement(node: Node, backend: str, reason: str) -> Placement:
    return Placement(node.index, node.op, node.dtype, backend, reason, node.subgraph)


def _reason(rule: Rule | None, declined: dict[str, str], constant: bool = False) -> str:
    parts = [f'the rule "{rule.pattern}" from {rule.source}'] if rule else []
    parts += [f"{name} declined: {why}" for name, why in declined.items()]
    if constant:
        parts.append("a constant, computed once")
    return "; ".join(parts) or "first in the backend order"


def _nobody_takes(node: Node, rule: Rule | None, declined: dict[str, str]) -> Unsupported:
    reasons = "; ".join(f"{name} declined ({why.rstrip('.')})" for name, why in declined.items())
    if rule:
        problem = f'the rule "{rule.pattern}" from {rule.source} cannot be met for {node.dtype}'
    else:
        problem = f"no listed backend takes {node.op} on {node.dtype}"
    others = _claimants(node, [name for name in DEFAULT_ORDER if name not in declined])
    advice = f"{others[-1]} has a kernel for it" if others else "A plugin can add a kernel"
    return Unsupported(f"{node}: {problem}: {reasons}. {advice}; see `onert-core ops`.")


def _claimants(node: Node, names: Sequence[str]) -> list[str]:
    installed = [name for name in names if name in registry.current().backends]
    return [name for name in installed if resolve(name).claims(node.op, node.dtype)]
