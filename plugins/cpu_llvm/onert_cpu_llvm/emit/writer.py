"""The text of the function that is being generated.

IR is written as text because llvmlite's object model takes several times as long to build.
"""

from contextvars import ContextVar
from typing import Any

from onert_cpu_llvm.target import Target


class Writer:
    """Collects one function's instructions."""

    def __init__(self, target: Target, declarations: dict[str, str]) -> None:
        self.target = target
        self.declarations = declarations
        """The module's declarations and constants, by symbol."""
        self.allocations: list[str] = []
        self.lines: list[str] = []
        self.block = "entry"
        self.scopes: list[dict[Any, Any]] = []
        """For each open loop or branch, the variables used in it and their values before it."""
        self._count = 0

    def fresh(self, prefix: str = "%v") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def assign(self, instruction: str) -> str:
        """Append an instruction, and return the name of its result."""
        self._count += 1
        name = f"%v{self._count}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def begin(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block


ACTIVE: ContextVar[Writer] = ContextVar("writer")


def writer() -> Writer:
    return ACTIVE.get()


def current_target() -> Target:
    """The target of the function that is being generated."""
    return ACTIVE.get().target


def statement(instruction: str) -> None:
    """Append an instruction that has no result, in LLVM's own syntax."""
    ACTIVE.get().lines.append(instruction)
