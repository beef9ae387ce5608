"""`select` rules: which backends to ask for each node, and which rule says so."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from onert_core.ir.graph import Node
from onert_core.ir.op_id import OpId
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.spec.op import Op
from onert_core.spec.pattern import Pattern

DEFAULT_ORDER = ("cpu_llvm", "cpu_numpy")


def parse_key(key: str) -> Pattern:
    """Read a `select` key. Its op is an installed one, or a composite."""

    def find_spec(op: str) -> type[Op] | None:
        is_composite = bool(OpId.parse(op).domain) and not registry.has_spec(op)
        return None if is_composite else registry.find_spec(op)

    return Pattern.parse(key, find_spec)


@dataclass(frozen=True)
class Rule:
    pattern: Pattern
    backends: tuple[str | Backend, ...]
    source: str

    @property
    def depends_on_model(self) -> bool:
        """Whether it names a node or a composite, which can be checked only against a model."""
        op = self.pattern.op
        return bool(self.pattern.node or self.pattern.name or (op and not registry.has_spec(op)))


class Selector:
    """`rules` come in groups, the strongest first. Within a group, the most specific rule wins."""

    def __init__(
        self,
        backends: Sequence[str | Backend] = DEFAULT_ORDER,
        rules: Iterable[Iterable[Rule]] = (),
        isolated: Iterable[str] = (),
    ) -> None:
        self.backends = tuple(backends)
        self.isolated = frozenset(isolated)
        groups = ({rule.pattern: rule for rule in group} for group in rules)
        self._groups = [group for group in groups if group]

    @property
    def rules(self) -> list[Rule]:
        return [rule for group in self._groups for rule in group.values()]

    def rule_for(self, node: Node) -> Rule | None:
        for group in self._groups:
            for pattern in Pattern.matching(node):
                if pattern in group:
                    return group[pattern]
        return None
