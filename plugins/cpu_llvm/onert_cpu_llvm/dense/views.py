"""Other ways to see a tensor where it lies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from onert_cpu_llvm.layer import Buffer, Ref, Site


@dataclass(frozen=True)
class Results:
    """A result, with the tensors that are read beside it element by element, all of one shape."""

    refs: tuple[Ref, ...]
    matrix_axes: int = 0
    """How many leading axes count through a series of matrices."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.refs[0].buffer.shape

    def viewed(self, view: Callable[[Ref], Ref], matrix_axes: int = 0) -> "Results":
        return Results(tuple(map(view, self.refs)), matrix_axes)


def strided(ref: Ref, *axes: tuple[int, int], start: int = 0) -> Ref:
    """A view with an extent and a stride for each axis."""
    shape, strides = zip(*axes, strict=True)
    return ref.viewed(replace(ref.buffer, shape=shape, strides=strides), start)


def axes_of(ref: Ref) -> list[tuple[int, int]]:
    return list(zip(ref.buffer.shape, ref.buffer.strides, strict=True))


def permuted(ref: Ref, order: Sequence[int]) -> Ref:
    axes = axes_of(ref)
    return strided(ref, *(axes[axis] for axis in order))


def can_join(*images: Ref) -> bool:
    """Whether each pixel's channels follow straight on from those of the pixel before."""
    buffers = (image.buffer for image in images)
    return all(each.strides[2] == each.shape[-1] * each.strides[-1] for each in buffers)


def joined(image: Ref, pixels: int) -> Ref:
    """With so many neighbouring pixels as one, which has the channels of them all."""
    batch, rows, (width, stride), *window, (channels, step) = axes_of(image)
    columns = width // pixels, stride * pixels
    return strided(image, batch, rows, columns, *window, (channels * pixels, step))


def reshaped(ref: Ref, shape: Sequence[int]) -> Ref:
    """A view of a packed tensor."""
    return ref.viewed(Buffer.packed(ref.buffer.dtype, shape))


def repacked(site: Site, ref: Ref) -> Ref:
    """A packed copy."""
    copy = site.temporary(ref.buffer.dtype, ref.buffer.shape)
    site.copy(ref, copy)
    return copy
