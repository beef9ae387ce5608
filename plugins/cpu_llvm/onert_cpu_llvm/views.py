"""Views of a tensor: another shape, order or range of the same memory, with no copy."""

from collections.abc import Sequence
from dataclasses import replace

from onert_cpu_llvm.buffer import Buffer, Ref, merge_axes


def coalesce(buffers: Sequence[Buffer]) -> tuple[Buffer, ...]:
    """Merge the axes of buffers of one shape wherever all of them allow it. One axis remains."""
    axes = merge_axes(buffers[0].shape, *(buffer.strides for buffer in buffers))
    shape, *strides = zip(*(axes or [(1,) * (len(buffers) + 1)]), strict=True)
    return tuple(Buffer(b.dtype, shape, own) for b, own in zip(buffers, strides, strict=True))


def pick_axes(buffer: Buffer, axes: Sequence[int]) -> Buffer:
    shape, strides = (tuple(part[axis] for axis in axes) for part in (buffer.shape, buffer.strides))
    return replace(buffer, shape=shape, strides=strides)


def leading(buffer: Buffer, dropped: int = 1) -> Buffer:
    """The buffer without its last `dropped` axes."""
    return pick_axes(buffer, range(len(buffer.shape) - dropped))


def reshape(ref: Ref, shape: Sequence[int]) -> Ref:
    """Reshape without a copy. Unless `ref` is packed, only split axes or change axes of size 1."""
    buffer = ref.buffer.reshaped(shape)
    assert buffer is not None
    return ref.viewed(buffer)


def permute(ref: Ref, axes: Sequence[int]) -> Ref:
    return ref.viewed(pick_axes(ref.buffer, axes))


def transposed(ref: Ref) -> Ref:
    """Swap the last two axes."""
    *others, rows, columns = axes_of(ref)
    return strided(ref, *others, columns, rows)


def take(ref: Ref, ranges: Sequence[range]) -> Ref:
    """The elements at these positions along each axis."""
    window = ref.window([each.start for each in ranges], [len(each) for each in ranges])
    strides = [s * each.step for s, each in zip(ref.buffer.strides, ranges, strict=True)]
    return window.viewed(replace(window.buffer, strides=tuple(strides)))


def along(ref: Ref, axis: int, positions: range) -> Ref:
    shape = ref.buffer.shape
    return take(ref, [positions if n == axis else range(extent) for n, extent in enumerate(shape)])


def strided(ref: Ref, *axes: tuple[int, int], start: int = 0) -> Ref:
    """A view with the given (extent, stride) for each axis."""
    shape, strides = zip(*axes, strict=True)
    return ref.viewed(replace(ref.buffer, shape=shape, strides=strides), start)


def axes_of(ref: Ref) -> list[tuple[int, int]]:
    return list(zip(ref.buffer.shape, ref.buffer.strides, strict=True))
