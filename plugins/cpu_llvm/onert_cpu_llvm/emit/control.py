"""Loops, branches, and variables whose values pass through them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from onert_cpu_llvm.emit.expr import Expr, Index, as_expr
from onert_cpu_llvm.emit.memory import Pointer
from onert_cpu_llvm.emit.types import BOOL
from onert_cpu_llvm.emit.writer import statement, writer

_V = TypeVar("_V", Expr, Pointer)


class Var(Generic[_V]):
    """A value or pointer that loops and branches may change. It stays in a register.

    This class writes the phi nodes itself, so the IR needs no mem2reg pass.
    """

    def __init__(self, initial: _V) -> None:
        self._value: _V = initial
        self._depth = len(writer().scopes)

    @property
    def value(self) -> _V:
        self._enter_scopes()
        return self._value

    @value.setter
    def value(self, value: _V) -> None:
        if _type_of(value) != _type_of(self._value):
            raise TypeError(f"cannot assign {value} to a variable that holds {self._value}")
        self._enter_scopes()
        self._value = value

    def _enter_scopes(self) -> None:
        for scope in writer().scopes[self._depth :]:
            if self not in scope:
                before = self._value.name
                if isinstance(scope, _LoopScope):
                    self._rename(writer().fresh())
                scope[self] = before, self._value.name

    def _rename(self, name: str) -> None:
        old = self._value
        self._value = Expr(old.type, name) if isinstance(old, Expr) else Pointer(old.element, name)

    def _phi(self, *sources: tuple[str, str]) -> str:
        edges = ", ".join(f"[{name}, %{block}]" for name, block in sources)
        return f"phi {_type_of(self._value)} {edges}"


class _LoopScope(dict[object, tuple[str, str]]):
    pass


@contextmanager
def loop(first: Index, stop: "Index | None" = None, step: int = 1) -> Iterator[Index]:
    """Repeat the body for each index of `range(first, stop, step)`, where the step is positive.

    If the loop is known to run once, no loop is emitted and the index is a Python int.
    """
    start, stop = (0, first) if stop is None else (first, stop)
    if isinstance(start, Expr) or isinstance(stop, Expr) or start >= stop:
        with when(as_expr(start) < stop), _counted(start, stop, step) as index:
            yield index
    elif start + step >= stop:
        yield start
    else:
        with _counted(start, stop, step) as index:
            yield index


def chunks(total: int, size: int) -> Iterator[tuple[Index, int]]:
    """Cover `range(total)` with `(start, count)`: a loop of whole chunks, then the remainder.

    The body of the `for` is generated once for each of the two. Never `break` out of it.
    """
    whole = total - total % size
    if whole:
        with loop(0, whole, size) as start:
            yield start, size
    if whole < total:
        yield whole, total - whole


@contextmanager
def repeat() -> Iterator[Var[Expr]]:
    """A do-while loop. It repeats while the body sets the yielded variable to true."""
    out = writer()
    before, header, after = out.block, out.fresh("loop"), out.fresh("after")
    statement(f"br label %{header}")
    out.begin(header)
    position = len(out.lines)
    out.scopes.append(_LoopScope())
    again = Var(as_expr(False, BOOL))
    yield again
    statement(f"br {again.value}, label %{header}, label %{after}")
    out.lines[position:position] = [
        f"{inside} = {var._phi((initial, before), (var._value.name, out.block))}"
        for var, (initial, inside) in out.scopes.pop().items()
    ]
    out.begin(after)


@contextmanager
def when(condition: Expr | bool) -> Iterator[None]:
    """Run the body only if the scalar `condition` is true. Use a `Var` to pass values out."""
    if condition is True:
        yield
        return
    out = writer()
    before, body, after = out.block, out.fresh("then"), out.fresh("after")
    statement(f"br {as_expr(condition, BOOL)}, label %{body}, label %{after}")
    out.begin(body)
    out.scopes.append({})
    yield
    last = out.block
    statement(f"br label %{after}")
    out.begin(after)
    for var, (initial, _) in out.scopes.pop().items():
        var._rename(out.assign(var._phi((initial, before), (var._value.name, last))))


@contextmanager
def _counted(start: Index, stop: Index, step: int) -> Iterator[Expr]:
    index = Var(as_expr(start))
    with repeat() as again:
        yield index.value
        index.value += step
        again.value = index.value < stop


def _type_of(value: Expr | Pointer) -> str:
    return str(value.type) if isinstance(value, Expr) else "ptr"
