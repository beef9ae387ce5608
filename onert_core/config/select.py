"""`select` rules: which backends to ask for each node, and which rule says so."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from onert_core.formats.onnx import names as onnx_names
from onert_core.ir.graph import Node
from onert_core.ir.op_id import OpId
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.spec.op import Op
from onert_core.spec.pattern import Pattern
from onert_core.util.errors import ConfigError
from onert_core.util.locks import cached_property

DEFAULT_ORDER = ("cpu_llvm", "cpu_numpy")

_LAYOUT_OPS = ("TRANSPOSE", "RESHAPE", "PAD", "PADV2")
_ONNX_LAYOUT_OPS = ("Transpose", "Reshape", "Pad", "Flatten", "Squeeze", "Unsqueeze")


def parse_key(key: str) -> Pattern:
    """Read a `select` key. Its op is an installed one, a composite, or one of ONNX's."""

    def find_spec(op: str) -> type[Op] | None:
        is_composite = bool(OpId.parse(op).domain) or op == onnx_names.EVERY_OP
        if is_composite and not registry.has_spec(op):
            return None
        return registry.find_spec(op)

    try:
        return Pattern.parse(key, find_spec)
    except ConfigError:
        op, colon, dtype = key.partition(":")
        if not (name := onnx_names.full_name(op.strip())):
            raise
    return Pattern.parse(name + colon + dtype, find_spec)


@dataclass(frozen=True)
class Rule:
    pattern: Pattern
    backends: tuple[str | Backend, ...]
    source: str
    key: str = field(default="", compare=False)
    """As it was written. Our own op names ignore case, so `Add` is ADD as well as ONNX's Add."""

    def pattern_in_onnx(self) -> Pattern:
        """What the rule means among ONNX nodes."""
        name = onnx_names.full_name(self.key.partition(":")[0].strip())
        return self.pattern._replace(op=name) if name else self.pattern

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
        is_onnx = onnx_names.EVERY_OP in (node.origin or node).op_names
        for group in self._onnx_groups if is_onnx else self._groups:
            for pattern in Pattern.matching(node):
                if rule := group.get(pattern):
                    if is_onnx and _only_arranges_data(node, pattern):
                        return replace(rule, backends=(*rule.backends, *self.backends))
                    return rule
        return None

    @cached_property
    def _onnx_groups(self) -> list[dict[Pattern, Rule]]:
        return [{rule.pattern_in_onnx(): rule for rule in group.values()} for group in self._groups]


def _only_arranges_data(node: Node, pattern: Pattern) -> bool:
    """Whether the rule names an ONNX node, in whose body this op only prepares the real work.

    A backend with one CONV_2D kernel can then be selected for `Conv`.
    """
    if node.op not in _LAYOUT_OPS or not node.origin or not pattern.names_an_op:
        return False
    is_its_own = pattern.op == node.op or pattern.node == node.key[:2]
    return not is_its_own and OpId.parse(node.origin.op_names[0]).name not in _ONNX_LAYOUT_OPS
