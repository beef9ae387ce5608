"""The ops that the core runs itself: control flow, variables and hash tables."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node
from onert_core.runtime.state import State, number_of
from onert_core.spec.op import require
from onert_core.util.errors import InputError


class CoreOpHost(Protocol):
    """What these ops need from the executor."""

    state: State

    def call(self, graph: Graph, arrays: Sequence[Array]) -> Sequence[Array]: ...

    def count_turn(self) -> None: ...


CoreOp: TypeAlias = Callable[..., Sequence[Array]]


def too_many_turns(limit: int) -> InputError:
    return InputError(
        f"loops have turned {limit:,} times in this run, which is the limit. "
        "If the model really needs more, raise the setting max_loop_turns."
    )


def _if(host: CoreOpHost, node: Node, condition: Array, *arguments: Array) -> Sequence[Array]:
    return host.call(node.bodies[0 if condition.item() else 1], arguments)


def _case(host: CoreOpHost, node: Node, index: Array, *arguments: Array) -> Sequence[Array]:
    chosen = index.item()
    return host.call(node.bodies[chosen if 0 <= chosen < len(node.bodies) else -1], arguments)


def _while(host: CoreOpHost, node: Node, *initial: Array) -> Sequence[Array]:
    condition, body = node.bodies
    values: Sequence[Array] = initial
    while True:
        (proceed,) = host.call(condition, values)
        require(proceed.size == 1, f"its condition gives {proceed.size} values instead of one")
        if not proceed.item():
            return values
        host.count_turn()
        values = host.call(body, values)


def _call(host: CoreOpHost, node: Node, *arguments: Array) -> Sequence[Array]:
    return host.call(node.bodies[0], arguments)


def _call_once(host: CoreOpHost, node: Node) -> Sequence[Array]:
    (body,) = node.bodies
    if body not in host.state.initialised:
        host.call(body, ())
        host.state.initialised.add(body)
    return ()


def _read_variable(host: CoreOpHost, node: Node, handle: Array) -> Sequence[Array]:
    return [host.state.read(number_of(handle), node.outputs[0])]


def _assign_variable(host: CoreOpHost, node: Node, handle: Array, value: Array) -> Sequence[Array]:
    host.state.arrays[number_of(handle)] = value.copy()
    return ()


def _import(
    host: CoreOpHost, node: Node, table: Array, keys: Array, values: Array
) -> Sequence[Array]:
    pairs = list(zip(keys.ravel().tolist(), values.ravel().tolist(), strict=True))
    host.state.tables.setdefault(number_of(table), dict(reversed(pairs)))
    return ()


def _find(
    host: CoreOpHost, node: Node, table: Array, keys: Array, default: Array
) -> Sequence[Array]:
    entries: Mapping[Any, Any] | None = host.state.tables.get(number_of(table))
    if entries is None:
        raise InputError("it looks into a table that HASHTABLE_IMPORT has not filled yet.")
    found = [entries.get(key, default.flat[0]) for key in keys.ravel().tolist()]
    return [np.array(found, default.dtype).reshape(keys.shape)]


def _size(host: CoreOpHost, node: Node, table: Array) -> Sequence[Array]:
    return [np.array([len(host.state.tables.get(number_of(table), ()))], np.int64)]


class RegionRunner:
    """Runs a region in Python, given a function for each of its bodies."""

    def __init__(self, node: Node, bodies: Sequence[CoreOp], max_loop_turns: int) -> None:
        self.state = State()
        self._node, self._bodies = node, dict(zip(node.bodies, bodies, strict=True))
        self._max_turns, self._turns = max_loop_turns, 0

    def __call__(self, *operands: Array) -> Sequence[Array]:
        self._turns = 0
        return run_core_op(self, self._node, operands)

    def call(self, graph: Graph, arrays: Sequence[Array]) -> Sequence[Array]:
        return self._bodies[graph](*arrays)

    def count_turn(self) -> None:
        self._turns += 1
        if self._turns > self._max_turns:
            raise too_many_turns(self._max_turns)


def run_core_op(host: CoreOpHost, node: Node, operands: Sequence[Any]) -> Sequence[Array]:
    run = _call if node.is_composite else _CORE_OPS[node.op]
    return run(host, node, *operands)


_CORE_OPS: Mapping[str, CoreOp] = {
    "IF": _if,
    "STABLEHLO_CASE": _case,
    "WHILE": _while,
    "CALL": _call,
    "CALL_ONCE": _call_once,
    "READ_VARIABLE": _read_variable,
    "ASSIGN_VARIABLE": _assign_variable,
    "HASHTABLE_IMPORT": _import,
    "HASHTABLE_FIND": _find,
    "HASHTABLE_SIZE": _size,
}
