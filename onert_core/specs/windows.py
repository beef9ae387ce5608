"""The shape rules and test cases of ops that slide a window over an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Value
from onert_core.spec.op import require

_AXIS_NAMES = ("depth", "height", "width")
_LAYOUTS = {4: "batch, height, width, channels", 5: "batch, depth, height, width, channels"}


def require_image(x: Value, rank: int = 4) -> None:
    require(x.rank == rank, f"the input is {x!r}, but must have rank {rank} ({_LAYOUTS[rank]})")
    require(all(x.shape[1:-1]), f"the input {x!r} has no pixels")


def window_counts(
    padding: str,
    extents: Sequence[int],
    window: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
) -> Shape:
    """The number of window positions, which is the output size, along each spatial axis."""
    counts = []
    names = _AXIS_NAMES[-len(extents) :]
    for name, extent, taps, stride, dilation in zip(
        names, extents, window, strides, dilations, strict=True
    ):
        require(taps > 0, f"the filter's {name} is {taps}, but must be at least 1")
        require(stride > 0, f"stride_{name[0]} is {stride}, but must be at least 1")
        require(dilation > 0, f"dilation_{name[0]}_factor is {dilation}, but must be at least 1")
        span = (taps - 1) * dilation + 1
        require(max(span, stride) < 2**31, f"the window or its stride is 2^31 or more in {name}")
        require(
            padding == "SAME" or span <= extent,
            f"with VALID padding, a window of {name} {span} does not fit in {extent}",
        )
        counts.append((extent - (1 if padding == "SAME" else span)) // stride + 1)
    return tuple(counts)


@dataclass(frozen=True)
class Sliding:
    """A random image size for a test case, and a window that fits it."""

    batch: int
    padding: str
    extents: Shape
    window: Shape
    strides: Shape
    dilations: Shape

    @classmethod
    def drawn(cls, draw: Draw, axes: int = 2, *, dilated: bool = True) -> "Sliding":
        padding = draw.choice(("VALID", "SAME"))
        sizes = (1, 3, 2, 3, 1, 4, 5, 7) if axes == 2 else (1, 2, 3)
        window = [draw.choice(sizes) for _ in range(axes)]
        strides = [draw.choice((1, 2, 1, 3)) for _ in range(axes)]
        dilations = [draw.integer(1, 3) if dilated and draw.rarely(4) else 1 for _ in range(axes)]
        if draw.boolean():  # backends often have special kernels for square windows
            window, strides = window[:1] * axes, strides[:1] * axes
        extents = [draw.extent(most) for most in ((9, 17) if axes == 2 else (4, 4, 5))]
        if padding == "VALID":
            extents = [n + (k - 1) * d for n, k, d in zip(extents, window, dilations, strict=True)]
        batch = 0 if draw.rarely(32) else draw.choice((1, 1, 2, 3))
        return cls(batch, padding, *map(tuple, (extents, window, strides, dilations)))

    @property
    def counts(self) -> Shape:
        return window_counts(self.padding, self.extents, self.window, self.strides, self.dilations)

    @property
    def options(self) -> dict[str, Any]:
        """The padding, the strides and any dilation, under the schema's names."""
        letters = "dhw"[-len(self.extents) :]
        strides = {f"stride_{axis}": n for axis, n in zip(letters, self.strides, strict=True)}
        dilations = zip(letters, self.dilations, strict=True)
        dilated = {f"dilation_{axis}_factor": n for axis, n in dilations if n > 1}
        return {"padding": self.padding, **strides, **dilated}
