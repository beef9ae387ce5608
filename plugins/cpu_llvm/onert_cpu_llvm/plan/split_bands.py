"""Run a sequence of nodes on one band of rows at a time, so that its tensors stay in cache.

The nodes are repeated for each band, on smaller tensors. Bands share no results, so rows that two
bands both need are computed twice.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from onert_core import Node, Value
from onert_cpu_llvm.buffer import Halo, Ref, ceil_div
from onert_cpu_llvm.lowering import Lowering, Site
from onert_cpu_llvm.plan.needed_rows import InputRows, NeededRows, needed_rows, row_axis, row_count
from onert_cpu_llvm.views import along


class Band(NamedTuple):
    rows: dict[Value, range]
    """For each result in the sequence, the rows that this band computes."""
    needs: dict[Lowering, InputRows]


def cut_bands(run: Sequence[Lowering], height: int) -> list[Band] | None:
    """Cut the last node's result into bands of equal height. The last two may overlap."""
    bands = []
    for number in range(ceil_div(row_count(run[-1].node.outputs[0]), height)):
        if not (band := _band(run, height, number)):
            return None
        bands.append(band)
    return bands


def sample_bands(run: Sequence[Lowering], height: int) -> list[Band] | None:
    """A quick estimate of `cut_bands`, in which the second band stands for all the inner ones."""
    count = ceil_div(row_count(run[-1].node.outputs[0]), height)
    last = _band(run, height, count - 1)
    first = last and _band(run, height, 0)
    inner = first and _band(run, height, 1)
    return [first, *[inner] * (count - 2), last] if first and inner and last else None


def _band(run: Sequence[Lowering], height: int, number: int) -> Band | None:
    result = run[-1].node.outputs[0]
    stop = min((number + 1) * height, row_count(result))
    band = Band({result: range(stop - height, stop)}, {})
    return band if _trace_back(run, band) else None


def _trace_back(run: Sequence[Lowering], band: Band) -> bool:
    inner = {member.node.outputs[0] for member in run}
    for member in reversed(run):
        rows = band.rows.get(member.node.outputs[0])
        needs = needed_rows(member, rows) if rows else None
        if needs is None:
            return False
        band.needs[member] = needs
        for position, value in enumerate(member.node.inputs):
            if position not in needs:
                if value in inner:
                    return False
                continue
            wanted = _within(needs[position].rows, value)
            if not wanted or (value.data is not None and position == 0 and _pads(needs[0], value)):
                return False
            if value in inner:
                known = band.rows.get(value, wanted)
                first, stop = min(known.start, wanted.start), max(known.stop, wanted.stop)
                band.rows[value] = range(first, stop)
    return True


def repeated(
    run: Sequence[Lowering], bands: Sequence[Band], foreign: Container[Value]
) -> Iterator[tuple[Lowering, Node]]:
    """The lowerings that replace the sequence, each with the original node that it computes.

    `foreign` tensors belong to the caller. They have no halo, so each band copies its rows.
    """
    last, parts = run[-1].node, []
    for band in bands:
        pieces = {value: _piece(value, rows) for value, rows in band.rows.items()}
        for member in run:
            node, inputs = member.node, list(member.node.inputs)
            for position, reach in band.needs[member].items():
                whole = inputs[position]
                source, held = pieces.get(whole, whole), band.rows.get(whole, _all_rows(whole))
                steps = [NeededRows(_within(reach.rows, whole))] if whole in foreign else []
                for step in (*steps, reach):
                    if step != NeededRows(held):
                        view = _piece(whole, step.rows, sum(step.columns))
                        if view.data is None:
                            cut = replace(node, inputs=(source,), outputs=(view,))
                            yield _BandView(cut, row_axis(whole), held, step), node
                        source, held = view, step.rows
                inputs[position] = source
            small = replace(node, inputs=tuple(inputs), outputs=(pieces[node.outputs[0]],))
            yield type(member)(_unpadded(small) if row_axis(node.outputs[0]) else small), node
        parts.append(pieces[last.outputs[0]])
    places = [band.rows[last.outputs[0]] for band in bands]
    yield _JoinBands(replace(last, inputs=tuple(parts)), places), last


class _BandView(Lowering):
    """A padded view of some rows. Its input contains the rows `held` of the whole tensor."""

    def __init__(self, node: Node, axis: int, held: range, reach: NeededRows) -> None:
        super().__init__(node)
        above, below = max(held.start - reach.rows.start, 0), max(reach.rows.stop - held.stop, 0)
        margins = {axis: (above, below), axis + 1: reach.columns}
        self._halo = tuple(margins.get(each, (0, 0)) for each in range(node.inputs[0].rank))
        first = reach.rows.start - held.start + above
        self._axis, self._rows = axis, range(first, first + len(reach.rows))

    def halos(self) -> dict[Value, Halo]:
        return {self.node.inputs[0]: self._halo}

    def lower(self, site: Site) -> None:
        (x,), (out,) = self.node.inputs, self.node.outputs
        source = site.read(x, halo=self._halo) if any(map(any, self._halo)) else site.find(x)
        site.place(out, along(source, self._axis, self._rows))


class _JoinBands(Lowering):
    """Assembles the whole result from its bands."""

    joins_inputs = True

    def __init__(self, node: Node, places: Sequence[range]) -> None:
        super().__init__(node)
        self._places = places

    def parts(self, result: Ref) -> Iterable[tuple[Value, Ref]]:
        axis = row_axis(self.node.outputs[0])
        for part, rows in zip(self.node.inputs, self._places, strict=True):
            yield part, along(result, axis, rows)

    def lower(self, site: Site) -> None:
        for part, place in self.parts(site.write(self.node.outputs[0])):
            site.copy(site.find(part), place)


def _all_rows(value: Value) -> range:
    return range(row_count(value))


def _within(rows: range, value: Value) -> range:
    return range(max(rows.start, 0), min(rows.stop, row_count(value)))


def _pads(reach: NeededRows, value: Value) -> bool:
    return reach != NeededRows(_within(reach.rows, value))


def _piece(value: Value, rows: range, more_columns: int = 0) -> Value:
    axis, shape = row_axis(value), list(value.shape)
    if value.data is not None:
        return value.holding(value.data.take(rows, axis))
    shape[axis] = len(rows)
    if more_columns:
        shape[axis + 1] += more_columns
    return replace(value, shape=tuple(shape))


def _unpadded(node: Node) -> Node:
    """Switch a node's padding off, because its band already includes the padding."""
    has_padding = hasattr(node.options, "padding")
    return replace(node, options=node.options.replace(padding="VALID")) if has_padding else node
