"""Call a prepared kernel again, since some faults show only from the second call on."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from onert_core.dtypes import Array, is_float
from onert_core.ir.graph import Graph, Value
from onert_core.judge.compare import equal, identical
from onert_core.judge.judgement import Judge
from onert_core.util.errors import Error
from onert_core.verify.calls import RecordedCall, RunNode, recorded_inputs

ON_OTHER_DATA = "on its second call, with other data"
STALE = "a second call, on other inputs, returned the first call's result"
UNREPEATABLE = "two calls on the same inputs gave different results"


def other_feeds(feeds: Mapping[Value, Array]) -> Iterator[dict[Value, Array]]:
    """New data in the same range. An op may refuse the first offer, as its indices move too."""
    moved = {value: _moved(value, array) for value, array in feeds.items()}
    changed = [value for value in feeds if not identical(moved[value], feeds[value])]
    numbers = [value for value in changed if value.quantization or is_float(value.dtype)]
    largest = sorted(changed, key=lambda value: value.size)[-1:]
    for chosen in dict.fromkeys(map(tuple, (changed, numbers, largest))):
        if chosen:
            yield dict(feeds) | {value: moved[value] for value in chosen}


def on_other_data(calls: Sequence[RecordedCall], reference: RunNode) -> list[RecordedCall] | None:
    """The reference's calls of the same nodes on other data, if it has results for any."""
    if any(call.node.options.random for call in calls):
        return None
    given = recorded_inputs(calls)
    inputs = Graph.cut([call.node for call in calls]).inputs
    for arrays in other_feeds({value: given[value] for value in inputs}):
        others = []
        try:
            for call in calls:
                operands = call.inputs_from(arrays)
                others.append(RecordedCall(call.node, operands, reference(call.node, operands)))
                arrays.update(zip(call.node.outputs, others[-1].outputs, strict=True))
        except Error:
            continue
        return others
    return None


def repeats(call: RecordedCall | None, first: Sequence[Array], again: Sequence[Array]) -> bool:
    """Whether two calls agree. Those of a single op may differ where it specifies no result."""
    if all(map(identical, first, again)):
        return True
    if call is None or [a.shape for a in first] != [a.shape for a in again]:
        return False
    allowed = Judge(call.node, call.inputs, call.outputs).allowed
    return all(
        np.all(equal(a, b) | (False if legal.unspecified is None else legal.unspecified))
        for a, b, legal in zip(first, again, allowed, strict=True)
    )


def _moved(value: Value, array: Array) -> Array:
    """Rotate the elements by one. Floats are halved too, which shows a range that was kept."""
    if is_float(array.dtype):
        return np.asarray(np.roll(array, 1) * array.dtype.type(0.5))
    # A row of plain integers may be one index, and so is kept together.
    by_rows = not value.quantization and array.ndim > 1 and len(array) > 1
    return np.asarray(np.roll(array, 1, 0 if by_rows else None))
