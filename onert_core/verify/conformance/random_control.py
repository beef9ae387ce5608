"""Random graphs with loops, branches, variables and carried tensors.

They compute on small whole numbers, so every right backend gives exactly the same results.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.plugin import registry
from onert_core.spec.nodes import make_node
from onert_core.verify.conformance.random_graph import integers

_MOST_NESTING = 2
_BOUND = 99
_RUNS = 3


@dataclass(frozen=True)
class ControlCase:
    graph: Graph
    """Its inputs and outputs have names."""
    carry: dict[str, str]
    runs: list[dict[str, Array]]
    """The inputs of several runs in a row, without the carried ones."""


def random_control_case(rng: np.random.Generator, kind: str) -> ControlCase:
    """`kind` is the type of the tensors, such as `float32` or `int32`."""
    side = int(rng.choice([2, 3, 8, 17]))
    like = Value.of(kind, (side, side))
    indices = itertools.count(1)
    setup = _Body(rng, like, [], _MOST_NESTING, indices)
    for name in "ab":
        setup.core("ASSIGN_VARIABLE", [setup.handle(name), setup.constant()])
    inputs = [replace(like, name=f"x{n}") for n in range(3)]
    main = _Body(rng, like, inputs, 0, indices)
    main.core("CALL_ONCE", [], bodies=[Graph(tuple(setup.nodes), (), ())])
    main.grow()
    main.control_flow()
    main.grow()
    results = [
        main.named(main.tensors[-1], "y0"),
        *(main.named(main.pick(), y) for y in ("y1", "y2")),
    ]
    pairs = zip((1, 2), rng.permutation(3)[:2], strict=True)
    carry = {f"y{n}": f"x{m}" for n, m in pairs if rng.random() < 0.6}
    fed = [value.name for value in inputs if value.name not in carry.values()]
    runs = [{name: main.numbers() for name in fed} for _ in range(_RUNS)]
    return ControlCase(Graph(tuple(main.nodes), tuple(inputs), tuple(results)), carry, runs)


class _Body:
    """Collects the nodes of one graph. All of its tensors are square matrices like `like`.

    Each op that the core may run gets the next of `indices`, so that it has a placement of its own.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        like: Value,
        inputs: Sequence[Value],
        depth: int,
        indices: Iterator[int],
    ) -> None:
        self._rng, self._like, self._depth, self._side = rng, like, depth, like.shape[0]
        self._indices = indices
        self.nodes: list[Node] = []
        self.tensors = list(inputs)

    def numbers(self) -> Array:
        return self._rng.integers(-9, 10, self._like.shape).astype(self._like.dtype)

    def constant(self) -> Value:
        return self._like.holding(self.numbers())

    def pick(self) -> Value:
        """Any tensor so far, and now and then a constant."""
        position = self._rng.integers(len(self.tensors))
        return self.constant() if self._rng.random() < 0.1 else self.tensors[position]

    def named(self, value: Value, name: str) -> Value:
        node = self._op_node("RESHAPE", value, self._like.shape)
        self.nodes.append(replace(node, outputs=(replace(node.outputs[0], name=name),)))
        return self.nodes[-1].outputs[0]

    def handle(self, name: str) -> Value:
        return self.core("VAR_HANDLE", [], [Value.of("resource", ())], shared_name=name)[0]

    def core(
        self,
        op: str,
        inputs: Sequence[Value],
        like: Sequence[Value] = (),
        bodies: Sequence[Graph] = (),
        **options: Any,
    ) -> tuple[Value, ...]:
        spec, outputs = registry.find_spec(op), tuple(map(_fresh, like))
        node = Node(
            spec(**options), tuple(inputs), outputs, next(self._indices), bodies=tuple(bodies)
        )
        self.nodes.append(node)
        return outputs

    def grow(self) -> None:
        steps = [self._sum, self._view, self._update, self._shift, self._read, self._assign]
        if self._depth < _MOST_NESTING:
            steps += [self._update, self.control_flow]
        for position in self._rng.integers(len(steps), size=self._rng.integers(4)):
            steps[position]()

    def control_flow(self) -> None:
        arguments = [self.pick() for _ in range(self._rng.integers(1, 4))]
        if self._rng.random() < 0.5:
            self._loop(arguments)
            return
        selector, op, count = self._index(), "STABLEHLO_CASE", 3
        if self._rng.random() < 0.7:
            selector, op, count = self._op("LESS", selector, 2), "IF", 2
        bodies = [self._branch(arguments) for _ in range(count)]
        options = {} if op == "IF" else {"branch_subgraph_indices": (0,) * count}
        self.tensors += self.core(op, [selector, *arguments], arguments, bodies, **options)

    def _loop(self, arguments: Sequence[Value]) -> None:
        """Count down from a number that depends on the data."""
        operands = [self._index(), *arguments]
        test_inputs, inputs = ([*map(_fresh, operands)] for _ in range(2))
        test, body = self._inner(test_inputs[1:]), self._inner(inputs[1:])
        proceeds = test._op("GREATER", test_inputs[0], 0)
        body.grow()
        results = [body._op("SUB", inputs[0], 1), *(body.pick() for _ in arguments)]
        bodies = [
            Graph(tuple(test.nodes), tuple(test_inputs), (proceeds,)),
            Graph(tuple(body.nodes), tuple(inputs), tuple(results)),
        ]
        self.tensors += self.core("WHILE", operands, operands, bodies)[1:]

    def _branch(self, arguments: Sequence[Value]) -> Graph:
        inputs = tuple(map(_fresh, arguments))
        body = self._inner(inputs)
        body.grow()
        results = tuple(body.pick() for _ in arguments)
        return Graph(tuple(body.nodes), inputs, results)

    def _inner(self, inputs: Sequence[Value]) -> "_Body":
        return _Body(self._rng, self._like, inputs, self._depth + 1, self._indices)

    def _index(self) -> Value:
        """An int32 from 0 to 3."""
        total = self._op("SUM", self.pick(), [0, 1])
        cast = make_node(registry.find_spec("CAST")(), [total], ["int32"])
        self.nodes.append(cast)
        return self._op("FLOOR_MOD", cast.outputs[0], 4)

    def _sum(self) -> None:
        total = self._op(self._rng.choice(["ADD", "SUB"]), self.pick(), self.pick())
        low, high = (Value.of(self._like.kind, (), data=np.array(n)) for n in (-_BOUND, _BOUND))
        self.tensors.append(self._op("MINIMUM", self._op("MAXIMUM", total, low), high))

    def _view(self) -> None:
        op, axes = ("TRANSPOSE", [1, 0]) if self._rng.random() < 0.5 else ("REVERSE_V2", [0])
        self.tensors.append(self._op(op, self.pick(), axes))

    def _update(self) -> None:
        row = self._op("SLICE", self.pick(), [1, 0], [1, self._side])
        start = self._op("PACK", self._index(), 0, values_count=2)
        self.tensors.append(self._op("DYNAMIC_UPDATE_SLICE", self.pick(), row, start))

    def _shift(self) -> None:
        older = self._op("SLICE", self.pick(), [1, 0], [self._side - 1, self._side])
        newest = self._op("SLICE", self.pick(), [0, 0], [1, self._side])
        self.tensors.append(self._op("CONCATENATION", older, newest))

    def _read(self) -> None:
        self.tensors += self.core("READ_VARIABLE", [self._any_handle()], [self._like])

    def _assign(self) -> None:
        self.core("ASSIGN_VARIABLE", [self._any_handle(), self.pick()])

    def _any_handle(self) -> Value:
        return self.handle("ab"[self._rng.integers(2)])

    def _op(self, op: str, *operands: Any, **options: Any) -> Value:
        self.nodes.append(self._op_node(op, *operands, **options))
        return self.nodes[-1].outputs[0]

    def _op_node(self, op: str, *operands: Any, **options: Any) -> Node:
        """An operand that is not a `Value` becomes an int32 constant."""
        inputs = [x if isinstance(x, Value) else integers(x) for x in operands]
        return make_node(registry.find_spec(str(op))(**options), inputs)


def _fresh(value: Value) -> Value:
    return Value(value.shape, value.dtype)
