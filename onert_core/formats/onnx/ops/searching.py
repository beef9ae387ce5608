"""Ops that sort or pick elements. The number of results often depends on the data."""

import numpy as np

from onert_core.formats.onnx.body import Body
from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops import uint64
from onert_core.formats.onnx.ops.gathering import scatter_rows, take_along_last_axis
from onert_core.formats.onnx.ops.loops import scan
from onert_core.formats.onnx.symbol import Symbol, concatenate, stack
from onert_core.spec.op import require


def _ranking(x: Symbol, count: int, largest: bool) -> Symbol:
    """The places of the largest or smallest values on the last axis. Ties keep their order."""
    keys = uint64.ordered(x) if x.kind == "uint64" else x
    if not largest:
        keys = -keys if x.is_float else -1 - keys.cast("int64")
    wide = keys.cast("int64") if keys.kind in ("uint16", "uint32") else keys
    return x.body.results("TOPK_V2", wide, count)[1].cast("int64")


def _sorting_order(x: Symbol) -> Symbol:
    return _ranking(x, x.size, largest=False)


@converts("TopK")
def top_k(node: OnnxNode, x: Symbol, k: Symbol | None = None) -> list[Symbol]:
    rows, count = x.moveaxis(node["axis"], -1), k.number() if k else node["k"]
    places = _ranking(rows, count, bool(node.get("largest", 1)))
    return [
        each.moveaxis(-1, node["axis"]) for each in (take_along_last_axis(rows, places), places)
    ]


@converts("NonZero")
def non_zero(node: OnnxNode, x: Symbol) -> Symbol:
    mask = x.cast("bool").reshape(x.shape or (1,))
    places = node.body.with_open_shape("WHERE", mask, kind="int64")
    return node.body.with_open_shape("TRANSPOSE", places, [1, 0], kind="int64")


@converts("Compress")
def compress(node: OnnxNode, x: Symbol, condition: Symbol) -> Symbol:
    if node.get("axis") is None:
        x = x.reshape((x.size,))
    axis = x.axis(node.get("axis", 0))
    return _chosen(x, condition.reshape((condition.size,)).part(0, 0, x.shape[axis]), axis)


def _chosen(x: Symbol, mask: Symbol, axis: int = 0) -> Symbol:
    """The slices along `axis` at which the vector `mask` is true."""
    if mask.data is not None:
        return x.take(np.flatnonzero(mask.data), axis)
    places = x.body.with_open_shape(
        "RESHAPE", x.body.with_open_shape("WHERE", mask, kind="int64"), [-1], kind="int64"
    )
    return x.body.with_open_shape("GATHER", x, places, kind=x.kind, axis=axis)


@converts("Unique")
def unique(node: OnnxNode, x: Symbol) -> list[Symbol]:
    """Sorts the slices, and numbers each run of equal ones."""
    if node.get("axis") is None:
        x = x.reshape((x.size,))
    body, axis = node.body, x.axis(node.get("axis", 0))
    rows, count = x.moveaxis(axis, 0).flatten(1), x.shape[axis]
    if not count:
        return [x, *[body.full([0], 0, "int64")] * 3]

    def sort_by(_: Body, values: list[Symbol], shared: list[Symbol]) -> list[Symbol]:
        order, column = values
        return [order.take(_sorting_order(column.take(order, 0)), 0)]

    columns = rows.transpose((1, 0)).part(0, None, None, -1)
    (order,) = scan(body, [body.constant(np.arange(count))], [columns], [], sort_by)
    ordered = rows.cast("int64" if x.kind == "uint64" else x.kind).take(order, 0)
    differs = ordered.part(0, 1, None).differs(ordered.part(0, 0, -1))
    starts = differs.reduce("REDUCE_ANY", [1], keep=False).cast("int64").pad([(1, 0)])
    runs = body.op("CUMSUM", starts, 0)

    def by_run(values: Symbol, initial: int, reducer: str) -> Symbol:
        blank = body.full((count, 1), initial, "int64")
        return scatter_rows(blank, runs, values, reducer).squeeze(1)

    firsts = by_run(order, count, "MINIMUM")
    sizes = by_run(body.full([count], 1, "int64"), 0, "ADD")
    inverse = runs.take(_sorting_order(order), 0)
    if not node["sorted"]:
        by_place = _sorting_order(firsts)
        firsts, sizes = firsts.take(by_place, 0), sizes.take(by_place, 0)
        inverse = _sorting_order(by_place).take(inverse, 0)
    used, values = sizes > 0, x.take(firsts.minimum(count - 1), axis)
    return [_chosen(values, used, axis), _chosen(firsts, used), inverse, _chosen(sizes, used)]


@converts("NonMaxSuppression")
def suppress(node: OnnxNode, boxes: Symbol, scores: Symbol, *limits: Symbol | None) -> Symbol:
    require(
        scores.rank == 3 and boxes.shape == (scores.shape[0], scores.shape[2], 4),
        f"the boxes {boxes!r} do not fit the scores {scores!r}",
    )
    most, overlap, least_score = (
        given.number() if given and given.size else default
        for given, default in zip((*limits, None, None, None), (0, 0, -np.inf), strict=False)
    )
    body, (batch, classes, count) = node.body, scores.shape
    most = min(most, count)
    if most <= 0 or not scores.size:
        return body.full((0, 3), 0, "int64")
    require(0 <= overlap <= 1, f"its iou_threshold is {overlap}, but must be from 0 to 1")
    if node["center_point_box"]:
        centres, halves = boxes.part(2, 0, 2), boxes.part(2, 2, 4) * 0.5
        boxes = concatenate([centres - halves, centres + halves], 2)
    if overlap == 1:  # No box is dropped, and boxes without area overlap nothing.
        boxes = body.full(boxes.shape, 0, boxes.kind)
    # ONNX drops a box whose overlap is above the threshold, and our op one that reaches it.
    thresholds = np.nextafter(np.float32(overlap), np.float32(1)), np.float32(least_score)

    def pick(inner: Body, entries: list[Symbol], shared: list[Symbol]) -> list[Symbol]:
        item, row = entries
        operands = shared[0].take(item, 0), row, most, *map(inner.constant, thresholds)
        return inner.results("NON_MAX_SUPPRESSION_V4", *operands)

    items, labels = (body.constant(each.ravel()) for each in np.indices((batch, classes)))
    picks, counts = scan(body, [], [items, scores.flatten(2)], [boxes], pick)
    columns = [each.unsqueeze(1).broadcast_to(picks.shape) for each in (items, labels)]
    triples = stack([*columns, picks.cast("int64")], 2).reshape((-1, 3))
    return _chosen(triples, (counts.unsqueeze(1) > np.arange(most)).reshape((-1,)))
