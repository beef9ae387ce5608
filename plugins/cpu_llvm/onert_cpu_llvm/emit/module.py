"""Modules and the functions in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from onert_cpu_llvm.emit.expr import Expr
from onert_cpu_llvm.emit.memory import Pointer
from onert_cpu_llvm.emit.types import Type
from onert_cpu_llvm.emit.writer import ACTIVE, Writer, statement, writer
from onert_cpu_llvm.target import Target


class Module:
    """Functions for one target. `str(module)` is its IR."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._declarations: dict[str, str] = {}
        self._definitions: dict[str, str] = {}

    @contextmanager
    def function(
        self, symbol: str, *parameters: Type | Pointer, returns: Type | None = None
    ) -> Iterator[list[Any]]:
        """Define a function: the body of the `with` generates it from the yielded arguments.

        A parameter is a type or a `Pointer(element)`. With `returns`, the body must end with `ret`.
        """
        arguments = [
            Pointer(each.element, f"%a{n}") if isinstance(each, Pointer) else Expr(each, f"%a{n}")
            for n, each in enumerate(parameters)
        ]
        out = Writer(self.target, self._declarations)
        token = ACTIVE.set(out)
        try:
            yield arguments
        finally:
            ACTIVE.reset(token)
        header = f"define {returns or 'void'} @{symbol}({', '.join(map(str, arguments))}) #0 {{"
        last = "unreachable" if returns else "ret void"
        lines = [header, "entry:", *out.allocations, *out.lines, last, "}"]
        self._definitions[symbol] = "\n".join(lines)

    @property
    def symbols(self) -> list[str]:
        """The functions that it defines."""
        return list(self._definitions)

    def include(self, other: "Module", symbol: str, new_symbol: str) -> None:
        """Copy another module's function, which calls none of that module's own."""
        self._declarations |= other._declarations
        text = other._definitions[symbol]
        self._definitions[new_symbol] = text.replace(f"@{symbol}(", f"@{new_symbol}(", 1)

    def __str__(self) -> str:
        bits = self.target.vector_bytes * 8
        widths = f'"min-legal-vector-width"="{bits}" "prefer-vector-width"="{bits}"'
        outside = (text for s, text in self._declarations.items() if s not in self._definitions)
        return "\n".join(
            [
                f'target triple = "{self.target.triple}"',
                *outside,
                *self._definitions.values(),
                f"attributes #0 = {{ nounwind noinline {widths} }}",
            ]
        )


def ret(result: Expr | None = None) -> None:
    """Return from the function, at any depth of loops and branches."""
    statement("ret void" if result is None else f"ret {result}")
    writer().begin(writer().fresh("unreached"))
