"""If, Loop and Scan."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from onert_core.formats.onnx.body import Body
from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops.loops import scan, while_loop
from onert_core.formats.onnx.source import Subgraph
from onert_core.formats.onnx.symbol import Symbol, stack
from onert_core.formats.onnx.tensors import unshaped
from onert_core.ir.graph import UNKNOWN, Value
from onert_core.spec.op import require
from onert_core.specs.control import If
from onert_core.util.errors import Unsupported


def _result_kinds(subgraph: Subgraph) -> list[str]:
    return [value.kind for value in subgraph.graph.outputs]


def _branch_kinds(attributes: Mapping[str, Any], _: Sequence[Value | None]) -> list[str]:
    first, second = (_result_kinds(attributes[name]) for name in ("then_branch", "else_branch"))
    require(first == second, f"one branch gives ({', '.join(first)}), but not the other")
    return first


@converts("If", kinds=_branch_kinds)
def if_op(node: OnnxNode, condition: Symbol) -> list[Symbol]:
    """The body is built again for each outcome, so the branches may differ in rank."""
    branch = node["then_branch" if condition.number() else "else_branch"]
    return node.body.inline(branch.graph, [node.captured[name] for name in branch.captured])


def _loop_kinds(attributes: Mapping[str, Any], inputs: Sequence[Value | None]) -> list[str]:
    kinds, carried = _result_kinds(attributes["body"]), [v.kind if v else None for v in inputs[2:]]
    _require_start(kinds, ["bool", *carried])
    return kinds[1:]


def _require_start(kinds: Sequence[str], wanted: Sequence[str | None]) -> None:
    listed = ", ".join(map(str, wanted))
    require(kinds[: len(wanted)] == wanted, f"the results of its body must start with ({listed})")


@converts("Loop", kinds=_loop_kinds)
def loop(
    node: OnnxNode, trips: Symbol | None = None, condition: Symbol | None = None, *initial: Symbol
) -> list[Symbol]:
    """The loop holds the turn's number, the condition, the carried values, and the stacks."""
    body, graph, held = node.body, node["body"].graph, 2 + len(initial)
    limit = trips.reshape(()) if trips else body.constant(2**63 - 1)
    first = condition.reshape(()) if condition else body.constant(True)
    stacks = [part for value in graph.outputs[held - 1 :] for part in _empty_stack(body, value)]
    start = [body.constant(0, "int64"), first, *initial, *stacks]
    types = [start[0].value, first.value, *(unshaped(x.kind) for x in start[2:])]

    def proceed(_: Body, values: list[Symbol], shared: list[Symbol]) -> list[Symbol]:
        return [(values[0] < shared[0]) & values[1]]

    def turn(inner: Body, values: list[Symbol], shared: list[Symbol]) -> list[Symbol]:
        number = values[0]
        goes_on, *results = inner.inline(graph, [*values[:held], *shared[1:]])
        # Without an initial condition, ONNX says that the body's condition is ignored.
        goes_on = (
            inner.with_open_shape("RESHAPE", goes_on, [], kind="bool") if condition else values[1]
        )
        pairs = zip(values[held::2], results[len(initial) :], strict=True)
        stacks = [part for flat, entry in pairs for part in _pushed(flat, entry, number)]
        return [number + 1, goes_on, *results[: len(initial)], *stacks]

    shared = [limit, *(node.captured[name] for name in node["body"].captured)]
    final = while_loop(body, start, shared, proceed, turn, types)
    pairs = zip(final[held::2], final[held + 1 :: 2], strict=True)
    return [*final[2:held], *(_stacked(flat, shape, final[0]) for flat, shape in pairs)]


def _empty_stack(body: Body, entry: Value) -> list[Symbol]:
    """A stack is its entries as one flat vector with spare room, and the shape of an entry."""
    declared = () if UNKNOWN in entry.shape else entry.shape_signature or entry.shape
    return [body.full([0], 0, entry.kind), body.constant([max(n, 0) for n in declared], "int64")]


def _pushed(flat: Symbol, entry: Symbol, position: Symbol) -> list[Symbol]:
    """The room doubles when it is full, because each new shape must be planned again."""
    body, kind = flat.body, flat.kind
    values = body.with_open_shape("RESHAPE", entry, [-1], kind=kind)
    size, room = (_shape_of(x, rank=1) for x in (values, flat))
    start = size * position

    def doubled(inner: Body, old: Symbol, new: Symbol) -> list[Symbol]:
        return [inner.with_open_shape("CONCATENATION", old, old, new, kind=kind)]

    types = [unshaped(kind)] * 2
    branches = [body.subgraph(types, doubled), body.subgraph(types, lambda _, old, new: [old])]
    (flat,) = body.unchecked(If(), [start + size > room, flat, values], types[:1], branches)
    return [
        body.with_open_shape("DYNAMIC_UPDATE_SLICE", flat, values, start, kind=kind),
        _shape_of(entry),
    ]


def _shape_of(x: Symbol, rank: int = UNKNOWN) -> Symbol:
    return x.body.with_open_shape("SHAPE", x, kind="int64", shape=[rank], out_type="INT64")


def _stacked(flat: Symbol, entry_shape: Symbol, count: Symbol) -> Symbol:
    body = flat.body
    shape = body.with_open_shape("CONCATENATION", count.reshape([1]), entry_shape, kind="int64")
    size = body.with_open_shape("REDUCE_PROD", shape, [0], kind="int64", keep_dims=True)
    used = body.with_open_shape("SLICE", flat, body.constant([0], "int64"), size, kind=flat.kind)
    return body.with_open_shape("RESHAPE", used, shape, kind=flat.kind)


def _scan_kinds(attributes: Mapping[str, Any], _: Sequence[Value | None]) -> list[str]:
    body: Subgraph = attributes["body"]
    given = [
        value.kind for value in body.graph.inputs[: len(body.graph.inputs) - len(body.captured)]
    ]
    count = attributes["num_scan_inputs"]
    require(0 < count <= len(given), f"it has {len(given)} inputs, but {count} scan inputs")
    _require_start(_result_kinds(body), given[:-count])
    return _result_kinds(body)


@converts("Scan", kinds=_scan_kinds)
def scan_op(node: OnnxNode, *operands: Symbol) -> list[Symbol]:
    if node.version > 8:
        return _scan(node, operands, "scan_input_directions")
    lengths, *batched = operands
    if lengths:
        raise Unsupported("sequence_lens in a Scan of opset 8 is not supported.")
    items = range(batched[0].shape[0])
    results = [_scan(node, [x[item] for x in batched], "directions") for item in items]
    return [stack(parts, 0) for parts in zip(*results, strict=True)]


def _scan(node: OnnxNode, operands: Sequence[Symbol], directions: str) -> list[Symbol]:
    subgraph, held = node["body"], len(operands) - node["num_scan_inputs"]

    def with_settings(xs: Sequence[Symbol], *names: str) -> Iterator[tuple[Any, ...]]:
        return zip(xs, *(node.get(name) or [0] * len(xs) for name in names), strict=True)

    sequences = [
        x.moveaxis(axis, 0).part(0, None, None, -1 if backwards else 1)
        for x, axis, backwards in with_settings(operands[held:], "scan_input_axes", directions)
    ]
    require(len({x.shape[0] for x in sequences}) == 1, "its scan inputs differ in length")

    def step(inner: Body, changing: list[Symbol], shared: list[Symbol]) -> list[Symbol]:
        return inner.inline(subgraph.graph, [*changing, *shared])

    captured = [node.captured[name] for name in subgraph.captured]
    results = scan(node.body, operands[:held], sequences, captured, step)
    stacks = with_settings(results[held:], "scan_output_axes", "scan_output_directions")
    return results[:held] + [
        x.part(0, None, None, -1 if backwards else 1).moveaxis(0, axis)
        for x, axis, backwards in stacks
    ]


@converts("OptionalHasElement")
def has_element(node: OnnxNode, x: Symbol | None = None) -> Symbol:
    """We have no optional values, so the input is a tensor or is omitted."""
    return node.body.constant(x is not None)


@converts("OptionalGetElement", kinds=lambda _, inputs: [v.kind for v in inputs if v])
def get_element(node: OnnxNode, x: Symbol) -> Symbol:
    return x
