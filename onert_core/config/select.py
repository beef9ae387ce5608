"""Rules in; for each node, the backends to ask and the reason for asking them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from onert_core.dtypes import KINDS
from onert_core.ir.graph import Node
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.spec.op import signatures_by_dtype
from onert_core.util.errors import ConfigError
from onert_core.util.wording import suggestion

DEFAULT_ORDER = ("cpu_llvm", "cpu_numpy")


@dataclass(frozen=True)
class Pattern:
    """The nodes that a `select` key means. A field that is None matches anything."""

    op: str | None = None
    dtype: str | None = None
    node: tuple[int, int] | None = None
    """A subgraph and an index in it."""

    @classmethod
    def parse(cls, key: str) -> "Pattern":
        """Read `@12`, `@1:12`, `OP:dtype`, `OP`, `*:dtype` or `*`, in any letter case."""
        text = key.strip()
        if text.startswith("@") or text.isdecimal():
            if not (match := re.fullmatch(r"@(?:([0-9]{1,9}):)?([0-9]{1,9})", text)):
                raise ConfigError(
                    f'"{key}" names no node. Write "@12" for op 12, or "@1:12" in subgraph 1.'
                )
            return cls(node=(int(match[1] or 0), int(match[2])))
        op, colon, dtype = (part.strip() for part in text.partition(":"))
        spec = None if op == "*" else registry.find_spec(op)
        if spec and spec.run_by_core:
            raise ConfigError(f"{spec.name} is run by the core, so no backend can be given it.")
        if not colon or dtype == "*":
            return cls(spec.name if spec else None)
        valid = signatures_by_dtype(spec) if spec else (*KINDS, "hybrid")
        if dtype.lower() not in valid:
            owner = f"{spec.name} has no dtype" if spec else "no dtype is called"
            raise ConfigError(f'{owner} "{dtype}". {suggestion(dtype, valid)}')
        return cls(spec.name if spec else None, dtype.lower())

    @staticmethod
    def matching(node: Node) -> tuple["Pattern", ...]:
        """Every pattern that matches `node`, the most specific first."""
        op, dtype = node.op, node.dtype
        by_index = Pattern(node=(node.subgraph, node.index))
        return by_index, Pattern(op, dtype), Pattern(op), Pattern(None, dtype), Pattern()

    def __str__(self) -> str:
        if self.node:
            return f"@{self.node[0]}:{self.node[1]}" if self.node[0] else f"@{self.node[1]}"
        return (self.op or "*") + (f":{self.dtype}" if self.dtype else "")


@dataclass(frozen=True)
class Rule:
    pattern: Pattern
    backends: tuple[str | Backend, ...]
    source: str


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
