"""Ops that read or write elements by their indices."""

import math

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.symbol import Symbol
from onert_core.spec.op import positive_axis, require

_REDUCERS = {"none": "REPLACE", "add": "ADD", "mul": "MUL", "max": "MAXIMUM", "min": "MINIMUM"}


def from_start(indices: Symbol, extents: object) -> Symbol:
    """A negative index counts from the end. One that is out of range stays so."""
    return (indices < 0).where(indices + extents, indices)


@converts("Gather")
def gather(node: OnnxNode, x: Symbol, indices: Symbol) -> Symbol:
    axis = x.axis(node["axis"])
    indices = from_start(indices, x.shape[axis])
    if indices.data is not None and indices.size == 1 and 0 <= indices.number() < x.shape[axis]:
        shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
        return x.part(axis, indices.number(), indices.number() + 1).reshape(shape)
    return x.take(indices, axis)


@converts("GatherElements")
def gather_elements(node: OnnxNode, x: Symbol, indices: Symbol) -> Symbol:
    axis = _check_elements(node, x, indices)
    x = x.sliced([range(x.shape[i] if i == axis else n) for i, n in enumerate(indices.shape)])
    rows, picks = x.moveaxis(axis, -1), from_start(indices, x.shape[axis]).moveaxis(axis, -1)
    return take_along_last_axis(rows, picks).moveaxis(-1, axis)


def take_along_last_axis(rows: Symbol, places: Symbol) -> Symbol:
    return rows.body.op("GATHER", rows, places, axis=rows.rank - 1, batch_dims=rows.rank - 1)


def _check_elements(node: OnnxNode, x: Symbol, indices: Symbol) -> int:
    axis = x.axis(node["axis"])
    require(
        x.rank == indices.rank
        and all(n <= x.shape[i] for i, n in enumerate(indices.shape) if i != axis),
        f"the indices {indices!r} do not fit in {x!r}",
    )
    return axis


@converts("GatherND")
def gather_nd(node: OnnxNode, x: Symbol, indices: Symbol) -> Symbol:
    batch = node.get("batch_dims", 0)
    require(
        0 <= batch < indices.rank and x.shape[:batch] == indices.shape[:batch],
        f"{x!r} and the indices {indices!r} do not share their first {batch} axes",
    )
    rows, places = _as_rows(x, indices, batch)
    return node.body.op("GATHER", rows, places, axis=batch, batch_dims=batch)


def _as_rows(x: Symbol, indices: Symbol, batch: int = 0) -> tuple[Symbol, Symbol]:
    """`x` with the indexed axes merged into one, and each index tuple's place on that axis."""
    require(
        indices.rank and batch + indices.shape[-1] <= x.rank,
        f"the indices {indices!r} name more axes than {x!r} has",
    )
    end = batch + indices.shape[-1]
    extents = x.shape[batch:end]
    places = indices.body.full(indices.shape[:-1], 0, "int64")
    for axis, extent in enumerate(extents):
        along = checked_indices(indices.part(-1, axis, axis + 1).squeeze(-1), extent)
        places = places * extent + along if axis else along
    return x.reshape((*x.shape[:batch], math.prod(extents), *x.shape[end:])), places


def checked_indices(indices: Symbol, extent: int) -> Symbol:
    """Indices counted from the start. GATHER reports any that is out of range."""
    positions = indices.body.constant(np.arange(extent), "int64")
    return positions.take(from_start(indices, extent), 0)


@converts("ScatterND")
def scatter_nd(node: OnnxNode, x: Symbol, indices: Symbol, updates: Symbol) -> Symbol:
    rows, places = _as_rows(x, indices)
    wanted = (*places.shape, *rows.shape[1:])
    require(updates.shape == wanted, f"the updates are {updates!r}, but must be {list(wanted)}")
    if node.get("reduction", "none") == "none" and (box := _box(x, indices)):
        start, extents = box
        return x.body.op("DYNAMIC_UPDATE_SLICE", x, updates.reshape(extents), start)
    return _scatter(node, rows.flatten(1), places, updates).reshape(x.shape)


def _box(x: Symbol, indices: Symbol) -> tuple[list[int], list[int]] | None:
    """The start and the shape of a slice, if the indices list it. PyTorch assigns to slices so."""
    if indices.data is None or not indices.size:
        return None
    listed = indices.data.reshape(-1, indices.shape[-1])
    first, last, rest = listed[0], listed[-1], x.shape[listed.shape[1] :]
    extents = (last - first + 1).tolist()
    is_inside = ((first >= 0) & (first <= last) & (last < x.shape[: len(first)])).all()
    if not is_inside or math.prod(extents) != len(listed):
        return None
    is_box = np.array_equal(listed - first, np.indices(extents).reshape(len(first), -1).T)
    return ([*first.tolist(), *[0] * len(rest)], [*extents, *rest]) if is_box else None


@converts("ScatterElements", "Scatter")
def scatter_elements(node: OnnxNode, x: Symbol, indices: Symbol, updates: Symbol) -> Symbol:
    axis = _check_elements(node, x, indices)
    require(updates.shape == indices.shape, f"the updates {updates!r} differ from the indices")
    strides = [math.prod(x.shape[i + 1 :]) for i in range(x.rank)]
    grids = np.indices(indices.shape, sparse=True)
    others = sum(grid * strides[i] for i, grid in enumerate(grids) if i != axis)
    places = checked_indices(indices, x.shape[axis]) * strides[axis] + others
    return _scatter(node, x.reshape((x.size, 1)), places, updates).reshape(x.shape)


def _scatter(node: OnnxNode, rows: Symbol, places: Symbol, updates: Symbol) -> Symbol:
    if node.get("reduction") == "mean" and node.version >= 29:
        wide = "int64" if not rows.is_float else "float64" if rows.kind == "float64" else "float32"
        ones = [node.body.full(shape, 1, wide) for shape in ((rows.shape[0], 1), places.shape)]
        total = scatter_rows(rows.cast(wide), places, updates.cast(wide), "ADD")
        counts = scatter_rows(ones[0], places, ones[1], "ADD")
        return total / counts if rows.is_float else total // counts
    reducer = node.choice("reduction", _REDUCERS) if node.get("reduction") else "REPLACE"
    return scatter_rows(rows, places, updates, reducer)


def scatter_rows(rows: Symbol, places: Symbol, updates: Symbol, reducer: str) -> Symbol:
    """Combine one row of `updates` into the matrix `rows` at each place, in order."""
    if not updates.size:
        return rows
    places, updates = places.reshape((-1, 1)), updates.reshape((-1, rows.shape[1]))
    if reducer == "REPLACE" and places.data is not None:
        first = places.data.item(0)
        if np.array_equal(places.data.ravel(), first + np.arange(places.size)):
            return rows.body.op("DYNAMIC_UPDATE_SLICE", rows, updates, [first, 0])
    if rows.kind == "bool":
        reducer = {"ADD": "ANY", "MAXIMUM": "ANY", "REPLACE": "REPLACE"}.get(reducer, "ALL")
    return rows.body.op(
        "STABLEHLO_SCATTER",
        *(rows, places, updates),
        update_window_dims=(1,),
        inserted_window_dims=(0,),
        scatter_dims_to_operand_dims=(0,),
        index_vector_dim=1,
        reducer=reducer,
    )


@converts("TensorScatter")
def update_cache(
    node: OnnxNode, cache: Symbol, new: Symbol, starts: Symbol | None = None
) -> Symbol:
    axis = cache.axis(node["axis"])
    room, before, after = cache.shape[axis], cache.shape[:axis], cache.shape[axis + 1 :]
    require(
        axis and new.rank == cache.rank and new.shape == (*before, new.shape[axis], *after),
        f"the update {new!r} does not fit the cache {cache!r} along axis {axis}",
    )
    starts = starts or node.body.full(before[:1], 0, "int64")
    places = starts.reshape(before[:1]).along(0, axis + 1) + np.arange(new.shape[axis])
    if node.choice("mode", ("linear", "circular")) == "circular":
        places = places % room
    places = checked_indices(places, room) + np.arange(math.prod(before)).reshape(*before, 1) * room
    return scatter_rows(cache.flatten(axis + 1), places, new, "REPLACE").reshape(cache.shape)


@converts("OneHot")
def one_hot(node: OnnxNode, indices: Symbol, depth: Symbol, values: Symbol) -> Symbol:
    axis, length = positive_axis(node["axis"], indices.rank + 1), int(depth.number())
    indices = indices.cast("int64")
    if node.version >= 11:
        indices = from_start(indices, length)
    off, on = (values.reshape((2,))[position] for position in (0, 1))
    return node.body.op("ONE_HOT", indices, length, on, off, axis=axis)
