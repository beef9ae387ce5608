"""The result tensors of a dense op, and views that join neighbouring pixels."""

from collections.abc import Callable
from dataclasses import dataclass

from onert_cpu_llvm.buffer import Ref
from onert_cpu_llvm.lowering import Site
from onert_cpu_llvm.views import axes_of, strided


@dataclass(frozen=True)
class Results:
    """A result, followed by the tensors that the output stage reads. All have one shape."""

    refs: tuple[Ref, ...]
    matrix_axes: int = 0
    """The number of leading axes that index the batch of matrices."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.refs[0].buffer.shape

    def viewed(self, view: Callable[[Ref], Ref], matrix_axes: int = 0) -> "Results":
        return Results(tuple(map(view, self.refs)), matrix_axes)


def can_join(*images: Ref) -> bool:
    """Whether each pixel's channels directly follow those of the previous pixel in memory."""
    buffers = (image.buffer for image in images)
    return all(each.strides[2] == each.shape[-1] * each.strides[-1] for each in buffers)


def joined(image: Ref, pixels: int) -> Ref:
    """View `pixels` neighbouring pixels as one pixel that has all their channels."""
    batch, rows, (width, stride), *window, (channels, step) = axes_of(image)
    columns = width // pixels, stride * pixels
    return strided(image, batch, rows, columns, *window, (channels * pixels, step))


def repacked(site: Site, ref: Ref) -> Ref:
    """A packed copy."""
    copy = site.temporary(ref.buffer.dtype, ref.buffer.shape)
    site.copy(ref, copy)
    return copy
