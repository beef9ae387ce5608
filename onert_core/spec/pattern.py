"""The keys by which `select` rules and declarations pick nodes."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from onert_core.dtypes import KINDS
from onert_core.ir.graph import Node
from onert_core.ir.origin import Origin
from onert_core.spec.op import Op, signatures_by_dtype
from onert_core.util.errors import ConfigError
from onert_core.util.wording import suggestion

_BY_NAME = "@name:"


class Pattern(NamedTuple):
    """The nodes that a key means. A field that is None matches anything."""

    op: str | None = None
    dtype: str | None = None
    node: tuple[int, ...] | None = None
    """A subgraph and an index in it."""
    name: str | None = None
    """The name that the model file gives a node."""

    @classmethod
    def parse(cls, key: str, find_spec: Callable[[str], type[Op] | None]) -> "Pattern":
        """Read `@12`, `@1:12`, `@name:NODE`, `OP:dtype`, `OP`, `*:dtype` or `*`.

        OP may be a composite's name, such as `odml.rms_norm`. Only our own names ignore case.
        `find_spec` gives None for a valid name that has no spec, as a composite's has none.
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
        spec = None if op == "*" else find_spec(op)
        if spec and spec.run_by_core and not spec.is_composite:
            raise ConfigError(f"{spec.name} is run by the core, so no backend can be given it.")
        name = spec.name if spec else None if op == "*" else op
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

    def __str__(self) -> str:
        if self.name:
            return _BY_NAME + self.name
        if self.node:
            return f"@{self.node[0]}:{self.node[1]}" if self.node[0] else f"@{self.node[1]}"
        return (self.op or "*") + (f":{self.dtype}" if self.dtype else "")
