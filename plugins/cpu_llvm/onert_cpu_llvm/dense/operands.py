"""Other ways to see a tensor where it lies."""

from collections.abc import Callable
from dataclasses import dataclass

from onert_cpu_llvm.buffer import Ref
from onert_cpu_llvm.lowering import Site
from onert_cpu_llvm.views import axes_of, strided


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


def can_join(*images: Ref) -> bool:
    """Whether each pixel's channels follow straight on from those of the pixel before."""
    buffers = (image.buffer for image in images)
    return all(each.strides[2] == each.shape[-1] * each.strides[-1] for each in buffers)


def joined(image: Ref, pixels: int) -> Ref:
    """With so many neighbouring pixels as one, which has the channels of them all."""
    batch, rows, (width, stride), *window, (channels, step) = axes_of(image)
    columns = width // pixels, stride * pixels
    return strided(image, batch, rows, columns, *window, (channels * pixels, step))


def repacked(site: Site, ref: Ref) -> Ref:
    """A packed copy."""
    copy = site.temporary(ref.buffer.dtype, ref.buffer.shape)
    site.copy(ref, copy)
    return copy
