"""Loop nests over strided tensors, a vector at a time."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from onert_cpu_llvm.buffer import Buffer
from onert_cpu_llvm.emit import Expr, Index, Pointer, Type, concat, loop, minimum

LONGEST_VECTOR = 64
"""The length of the longest vector that a loop uses, in elements."""

_LONGEST_UNROLL = 4
_FEWEST_JOINED_ROWS = 100  # joining rows costs an extra call
_LONGEST_JOINED_ROW = 2048  # elements: one such row has to stay in the first-level cache


def typed(pointers: Sequence[Pointer], *buffers: Buffer) -> list[Pointer]:
    """Cast the first pointers to the element types of these buffers."""
    return [p.cast(Type.of(buffer.dtype)) for p, buffer in zip(pointers, buffers, strict=False)]


@contextmanager
def nest(
    buffers: Sequence[Buffer], pointers: Sequence[Pointer], span: tuple[Index, Index] | None = None
) -> Iterator[list[Pointer]]:
    """Visit each element of buffers of one shape. `span` limits the first axis."""
    with ExitStack() as loops:
        for axis, extent in enumerate(buffers[0].shape):
            index = loops.enter_context(loop(*(span if span and axis == 0 else (0, extent))))
            pointers = [p + index * b.strides[axis] for p, b in zip(pointers, buffers, strict=True)]
        yield list(pointers)


def fitting_lanes(extent: int, most: int, least: int = 0) -> int:
    """A power of two up to `extent` and `most`. Short rows prefer a divisor of at least `least`."""
    lanes = min(most, 1 << extent.bit_length() - 1)
    dividing = math.gcd(extent, lanes)
    return dividing if least and dividing >= least and extent < 8 * lanes else lanes


def rows_to_join(rows: int, length: int, most: int) -> int:
    """How many short rows to join, to fill whole vectors. It divides `rows`, up to `most`."""

    if rows < _FEWEST_JOINED_ROWS:
        return 1

    def vectors_per_row(count: int) -> float:
        return -(-count * length // LONGEST_VECTOR) / count

    counts = range(1, min(most, _LONGEST_JOINED_ROW // length) + 1)
    best = min((count for count in counts if rows % count == 0), key=vectors_per_row, default=1)
    return best if vectors_per_row(best) <= 0.8 * vectors_per_row(1) else 1


def vectors(
    extent: int, lanes: int, span: tuple[Index, Index] | None = None, *, unroll: bool = False
) -> Iterator[Index]:
    """Loop over the offsets of the vectors that cover `extent`, or of those numbered in `span`.

    The last vector may overlap the one before it, so no tail loop is needed. Never `break`.
    """
    begin, end = span or (0, -(-extent // lanes))
    if unroll and isinstance(begin, int) and isinstance(end, int) and end <= _LONGEST_UNROLL:
        yield from (min(n * lanes, extent - lanes) for n in range(begin, end))
        return
    with loop(begin * lanes, end * lanes, lanes) as start:
        yield minimum(start, extent - lanes) if extent % lanes else start


def load_strided(pointer: Pointer, stride: int, lanes: int) -> Expr:
    if stride in (0, 1):
        return pointer.load(lanes) if stride else pointer.load().splat(lanes)
    if stride == -1:
        return (pointer + (1 - lanes)).load(lanes)[::-1]
    return concat([pointer[lane * stride] for lane in range(lanes)])


def store_strided(pointer: Pointer, stride: int, vector: Expr) -> None:
    if stride == 1:
        pointer.store(vector)
    else:
        for lane in range(vector.lanes):
            pointer[lane * stride] = vector[lane]
