"""Build the body of a composite, op by op. Shapes are known and constants fold as it grows."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from onert_core.dtypes import Array, kind_of
from onert_core.formats.onnx.symbol import Symbol
from onert_core.formats.onnx.tensors import unshaped
from onert_core.ir.graph import UNKNOWN, Graph, Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.plugin import registry
from onert_core.plugin.backend import Hints
from onert_core.spec.nodes import make_node, pad_operands, within_limits
from onert_core.spec.op import NeedsData, Op
from onert_core.spec.signature import parse
from onert_core.util.errors import InputError, ModelError, Unsupported, located

_WIDER = {
    **dict.fromkeys(("float16", "bfloat16"), "float32"),
    **dict.fromkeys(("bool", "int8", "uint8", "int16", "uint16"), "int32"),
    **dict.fromkeys(("int32", "uint32"), "int64"),
}
"""For each kind, the next one that holds all of its values."""

SMALL_BYTES = 256
"""A constant of up to this size is a parameter, such as a shape, and is compared by its bytes."""

_FOLDING_BACKEND = "cpu_numpy"
_folded: WeakKeyDictionary[Value, dict[object, Sequence[Value]]] = WeakKeyDictionary()
"""What was computed from each large constant, so that all input shapes share one copy of it."""


class Body:
    """The ops so far. `number` is their subgraph number."""

    def __init__(self, number: int, indices: Iterator[int] | None = None) -> None:
        self.number = number
        self.needs_shapes = False
        """Whether `inline` must ask for the data that a shape depends on, and not put that off."""
        self._indices = indices or itertools.count()
        self._nodes: list[Node] = []
        self._inputs: list[Value] = []

    def input(self, like: Value) -> Symbol:
        """Add an input. If `like` is a constant, the ops read it directly and not the input."""
        self._inputs.append(replace(like, data=None, shape_signature=None))
        return Symbol(self, self._inputs[-1] if like.data is None else like)

    def constant(
        self, data: Any, kind: str | None = None, quantization: Quantization | None = None
    ) -> Symbol:
        array = np.asarray(data)
        kind = kind or kind_of(array.dtype, None, quantization is not None)
        with np.errstate(over="ignore"):
            return Symbol(self, Value.of(kind, array.shape, quantization, array))

    def full(self, shape: Sequence[int], value: Any, kind: str) -> Symbol:
        like = within_limits(Value.of(kind, shape))
        return self.constant(np.full(like.shape, value, like.dtype), kind)

    def op(self, name: str, *operands: Any, **options: Any) -> Symbol:
        """Add one of our ops, and return its first result. See `results`."""
        return self.results(name, *operands, **options)[0]

    def results(
        self,
        name: str,
        *operands: Any,
        kinds: Sequence[str] | None = None,
        quantization: Quantization | None = None,
        **options: Any,
    ) -> list[Symbol]:
        """Add one of our ops, or compute it now if its operands are constants.

        An operand that is no `Symbol` is a list of int32 parameters, such as axes. If the op lacks
        the operands' type, it runs in a wider one and the results are cast back.
        """
        spec = registry.find_spec(name)
        symbols = [self._symbol(operand) for operand in operands]
        wide, narrowed = _widened(spec, symbols)
        values = [symbol and symbol.value for symbol in wide]
        try:
            node = make_node(spec(**options), values, kinds, quantization)
        except NeedsData as missing:
            raise self.needs(missing.value) from None
        results = [Symbol(self, value) for value in self._add(node)]
        return [result.cast(narrowed.get(result.kind, result.kind)) for result in results]

    def unchecked(
        self, op: Op, operands: Sequence[Any], like: Sequence[Value], bodies: Sequence[Graph] = ()
    ) -> list[Symbol]:
        """Add an op without checking it or working out its shapes. Its results are `like` these."""
        values = [symbol and symbol.value for symbol in map(self._symbol, operands)]
        outputs = tuple(replace(value, data=None) for value in like)
        self._append(Node(op, pad_operands(type(op), values), outputs, bodies=tuple(bodies)))
        return [Symbol(self, value) for value in outputs]

    def with_open_shape(
        self,
        name: str,
        *operands: Any,
        kind: str,
        shape: Sequence[int] = (UNKNOWN,),
        **options: Any,
    ) -> Symbol:
        """Add one of our ops, where a shape is found only at run time.

        Unless its `shape` is given, the result can go only into more such ops, or out of the body.
        """
        like = unshaped(kind) if UNKNOWN in shape else Value.of(kind, shape)
        return self.unchecked(registry.find_spec(name)(**options), operands, [like])[0]

    def inline(self, graph: Graph, arguments: Sequence[Symbol]) -> list[Symbol]:
        """Add the nodes of an ONNX subgraph, which stay composites under their own numbers."""
        bound = {value: x.value for value, x in zip(graph.inputs, arguments, strict=True)}
        for original in graph.nodes:
            node, results = self._with_results(_rebound(original, bound))
            self._nodes.append(node)
            bound.update(zip(original.outputs, results, strict=True))
        return [Symbol(self, bound.get(value, value)) for value in graph.outputs]

    def _with_results(self, node: Node) -> tuple[Node, Sequence[Value]]:
        """Build a composite's body now, if shapes and data allow. A result may be a constant."""
        found: Sequence[Value] = [unshaped(value.kind) for value in node.outputs]
        if not any(UNKNOWN in value.shape for value in node.inputs):
            try:
                with located(node):
                    node = node.options.with_body(node, node.inputs)
                found = node.bodies[0].outputs
            except NeedsData as missing:
                if self.needs_shapes:
                    raise self.needs(missing.value) from None
        outputs = tuple(
            replace(new, data=None, name=old.name, index=old.index)
            for old, new in zip(node.outputs, found, strict=True)
        )
        results = [
            new if each.data is None else each for new, each in zip(outputs, found, strict=True)
        ]
        return replace(node, outputs=outputs), results

    def subgraph(self, inputs: Sequence[Value], build: Callable[..., Sequence[Symbol]]) -> Graph:
        """A graph for control flow. `build` gets a new body, and a symbol for each input."""
        inner = Body(self.number, self._indices)
        return inner.finish(build(inner, *[inner.input(value) for value in inputs]))

    def finish(self, results: Sequence[Symbol], named_like: Sequence[Value] = ()) -> Graph:
        """The graph, without the ops that no result needs."""
        outputs = [result.value for result in results]
        needed, nodes = set(outputs), []
        for node in reversed(self._nodes):
            if not needed.isdisjoint(node.outputs):
                needed.update(node.inputs)
                nodes.append(node)
        made = {value for node in nodes for value in node.outputs}
        named = {
            value: replace(value, name=like.name, index=like.index)
            for value, like in zip(outputs, named_like, strict=False)
            if value in made
        }
        nodes = [_rebound(node, named) for node in reversed(nodes)]
        return Graph(tuple(nodes), tuple(self._inputs), tuple(named.get(v, v) for v in outputs))

    def needs(self, value: Value) -> Exception:
        """The exception that asks the runtime for the contents of an input that decides `value`."""
        sources = {value}
        for node in reversed(self._nodes):
            if not sources.isdisjoint(node.outputs):
                sources.update(node.inputs)
        if candidates := [given for given in self._inputs if given in sources]:
            return NeedsData(min(candidates, key=lambda given: given.size))
        return Unsupported("a shape that depends on random numbers is not supported.")

    def _symbol(self, operand: Any) -> Symbol | None:
        if operand is None or isinstance(operand, Symbol):
            return operand
        return self.constant(np.array(operand, np.int32))

    def _add(self, node: Node) -> Sequence[Value]:
        if node.options.random or any(value and value.data is None for value in node.inputs):
            self._append(node)
            return node.outputs
        first, *others = sorted(filter(None, node.inputs), key=lambda value: -value.data.nbytes)
        if first.data.nbytes <= SMALL_BYTES or any(v.data.nbytes > SMALL_BYTES for v in others):
            return _compute(node)
        parameters = [
            v and (v is first or (repr(v), v.encoding, v.data.tobytes())) for v in node.inputs
        ]
        key = (node.options, *parameters, *(value.encoding for value in node.outputs))
        known = _folded.setdefault(first, {})
        if key not in known:
            known[key] = _compute(node)
        return known[key]

    def _append(self, node: Node) -> None:
        self._nodes.append(replace(node, index=next(self._indices), subgraph=self.number))


def _rebound(node: Node, bound: dict[Value, Value]) -> Node:
    inputs, outputs = (tuple(bound.get(v, v) for v in end) for end in (node.inputs, node.outputs))
    if (inputs, outputs) == (node.inputs, node.outputs):
        return node
    return replace(node, inputs=inputs, outputs=outputs)


def _compute(node: Node) -> list[Value]:
    plugins = registry.current()
    kernel = plugins.load(plugins.find(_FOLDING_BACKEND)).accept(node, Hints())
    assert kernel is not None
    try:
        with np.errstate(all="ignore"):
            found = kernel(*(value and value.data for value in node.inputs))
    except InputError as error:  # such as an index out of range, which here is the model's own
        raise ModelError(error.reason) from None
    arrays: Sequence[Array] = found if isinstance(found, tuple | list) else [found]
    return [
        value.holding(np.asarray(array, value.dtype, "C"))
        for value, array in zip(node.outputs, arrays, strict=True)
    ]


def _widened(
    spec: Any, operands: Sequence[Symbol | None]
) -> tuple[list[Symbol | None], dict[str, str]]:
    """The operands in a type that the op has. Also returns the narrow kind, by the wide one."""
    if any(operand and UNKNOWN in operand.shape for operand in operands):
        raise Unsupported(f"{spec.name} on a result whose shape depends on data is not supported.")
    narrow, wide = _widening(spec, tuple(operand and operand.kind for operand in operands))
    if wide == narrow:
        return list(operands), {}
    cast = [x.cast(wide) if x and x.kind == narrow else x for x in operands]
    return cast, {} if spec.result_type_option else {wide: narrow}


@lru_cache(maxsize=1024)
def _widening(spec: type[Op], kinds: tuple[str | None, ...]) -> tuple[str, str]:
    """The kind that decides the op's dtype, and the narrowest that holds it and that the op has."""
    narrow = kinds[-1 if spec.dtype_operand is None else spec.dtype_operand]
    wide = narrow
    while narrow and wide:
        tried = [wide if kind == narrow else kind for kind in kinds]
        if any(parse(text).matches(tried, None, spec.on_codes) for text in spec.signatures):
            return narrow, wide
        wide = _WIDER.get(wide)
    raise Unsupported(f"{spec.name} on ({', '.join(filter(None, kinds))}) is not supported.")
