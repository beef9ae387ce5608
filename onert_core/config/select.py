"""`select` rules: which backends to ask for each node, and which rule says so."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from onert_core.dtypes import KINDS
from onert_core.ir.graph import Node
from onert_core.ir.op_id import OpId
from onert_core.ir.origin import Origin
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.spec.op import signatures_by_dtype
from onert_core.util.errors import ConfigError
from onert_core.util.wording import suggestion

DEFAULT_ORDER = ("cpu_llvm", "cpu_numpy")

_BY_NAME = "@name:"


@dataclass(frozen=True)
class Pattern:
    """The nodes that a `select` key means. A field that is None matches anything."""

    op: str | None = None
    dtype: str | None = None
    node: tuple[int, ...] | None = None
    """A subgraph and an index in it."""
    name: str | None = None
    """The name that the model file gives a node."""

    @classmethod
    def parse(cls, key: str) -> "Pattern":
        """Read `@12`, `@1:12`, `@name:NODE`, `OP:dtype`, `OP`, `*:dtype` or `*`.

        OP may be a composite's name, such as `odml.rms_norm`. Only our own names ignore case.
        """
        text = key.strip()
        if text.startswith(_BY_NAME) and text != _BY_NAME:
            return cls(name=text.removeprefix(_BY_NAME))
        if text.startswith("@") or text.isdecimal():
            if not (match := re.fullmatch(r"@(?:([0-9]{1,9}):)?([0-9]{1,9})", text)):
                raise ConfigError(
                    f'"{key}" names no node. Write "@12" for op 12, or "@1:12" in subgraph 1.'
                )
            return cls(node=(int(match[1] or 0), int(match[2])))
        op, colon, dtype = (part.strip() for part in text.partition(":"))
        is_composite = bool(OpId.parse(op).domain) and not registry.has_spec(op)
        spec = None if op == "*" or is_composite else registry.find_spec(op)
        if spec and spec.run_by_core and not spec.is_composite:
            raise ConfigError(f"{spec.name} is run by the core, so no backend can be given it.")
        name = op if is_composite else spec.name if spec else None
        if not colon or dtype == "*":
            return cls(name)
        valid = signatures_by_dtype(spec) if spec else (*KINDS, "hybrid")
        if dtype.lower() not in valid:
            owner = f"{spec.name} has no dtype" if spec else "no dtype is called"
            raise ConfigError(f'{owner} "{dtype}". {suggestion(dtype, valid)}')
        return cls(name, dtype.lower())

    @staticmethod
    def matching(node: Node) -> Iterator["Pattern"]:
        """Every pattern that matches `node`, the most specific first.

        An op in a composite's body also matches the patterns that name that composite.
        """
        subjects: tuple[Node | Origin, ...] = (node, *(node.origin.chain() if node.origin else ()))
        for subject in subjects:
            yield Pattern(node=subject.key[:2])
            if subject.name:
                yield Pattern(name=subject.name)
        for subject in subjects:
            for op in subject.op_names:
                yield Pattern(op, subject.dtype)
                yield Pattern(op)
        yield Pattern(None, node.dtype)
        yield Pattern()

    @property
    def names_an_op(self) -> bool:
        """False for `*` and `*:dtype`."""
        return bool(self.op or self.node or self.name)

    @property
    def depends_on_model(self) -> bool:
        """Whether it names a node or a composite, which can be checked only against a model."""
        return bool(self.node or self.name or (self.op and not registry.has_spec(self.op)))

    def __str__(self) -> str:
        if self.name:
            return _BY_NAME + self.name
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
