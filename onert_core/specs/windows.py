"""The shape rules and test cases of ops that slide a window over an image."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from onert_core.draw import Draw
from onert_core.draw.usual import BATCHES, ROW_LENGTHS, SIDES, Window
from onert_core.dtypes import Shape
from onert_core.ir.graph import Value
from onert_core.spec.op import require

_LONGEST_STEP = 300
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


class Sliding(NamedTuple):
    """An image size, and a window that fits it."""

    batch: int
    padding: str
    extents: Shape
    window: Shape
    strides: Shape
    dilations: Shape

    @classmethod
    def drawn(
        cls, draw: Draw, usual: Sequence[Window], axes: int = 2, *, dilated: bool = True
    ) -> "Sliding":
        """Real networks have the `usual` windows."""
        form = draw.choice(usual)
        padding = draw.choice(("VALID", "SAME"), form.paddings)
        sizes = (1, 3, 2, 3, 1, 4, 5, 7) if axes == 2 else (1, 2, 3)
        longest = _LONGEST_STEP if axes == 2 else 5
        height = draw.length(sizes, form.heights, longest)
        others = (draw.length(sizes, form.widths or (height,), longest) for _ in range(axes - 1))
        window = [height, *others]
        strides = _draw_steps(draw, axes, form, (1, 2, 1, 3, 1, 2, 4), form.strides, longest)
        dilations = [1] * axes
        if dilated:
            dilations = _draw_steps(draw, axes, form, (*[1] * 9, 2, 3), form.dilations, longest)
        if draw.choice((False, True), usual=(False,)) and max(height, strides[0]) <= 16:
            # Backends often have special kernels for square windows.
            window, strides = window[:1] * axes, strides[:1] * axes
        if draw.bounds.winograd and draw.boolean():
            window, strides, dilations = [3] * axes, [1] * axes, [1] * axes

        extents = _draw_image(draw, form) if axes == 2 else [draw.extent(n) for n in (4, 4, 5)]
        for axis, (taps, stride) in enumerate(zip(window, strides, strict=True)):
            if stride > 4:
                extents[axis] += stride
            if extents[axis] <= (reach := (taps - 1) * dilations[axis]):
                extents[axis] += reach if padding == "VALID" or draw.rarely(3) else 0
        batch = 0 if draw.rarely(32) else draw.length((1, 1, 2, 3), (*BATCHES * 9, 2))
        return cls(batch, padding, *map(tuple, (extents, window, strides, dilations)))

    @property
    def facts(self) -> dict[str, Any]:
        """What kernels branch on, for the last two spatial axes. See `Op.case_facts`."""
        found: dict[str, Any] = {"batch": self.batch, "window": self._family()}
        for axis, name in ((-2, "height"), (-1, "width")):
            count, taps = self.counts[axis], self.window[axis]
            read = (count - 1) * self.strides[axis] + (taps - 1) * self.dilations[axis] + 1
            pads = read - self.extents[axis]
            edges = "unread end" if pads < 0 else "uneven" if pads % 2 else "even" if pads else "no"
            found |= {name: self.extents[axis], f"window_{name[0]}": taps, f"pads_{name[0]}": edges}
        return found | {"out_width": self.counts[-1]}

    def _family(self) -> str:
        height, width = self.window[-2:]
        if height == width == 1 or height == width == 3:
            return f"{height}x{width}"
        if self.window == self.extents:
            return "global"
        if height == self.extents[-2] == 1:
            return "1xN"
        return "Nx1" if width == self.extents[-1] == 1 else "square" if height == width else "other"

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


def _draw_steps(
    draw: Draw, axes: int, form: Window, typical: Sequence[int], usual: Sequence[int], longest: int
) -> list[int]:
    """Strides or dilations. They are usually equal, or 1 across a row or a column."""
    first = draw.length(typical, (1, 1, 1, *usual[-1:]) if form.image == "row" else usual, longest)
    usual = {"row": usual, "column": (1,)}.get(form.image, (first,))
    return [first, *(draw.length(typical, usual, longest) for _ in range(axes - 1))]


def _draw_image(draw: Draw, form: Window) -> list[int]:
    if form.image == "plane":
        height = draw.length(12, SIDES)
        return [height, draw.length(17, (height,) * len(SIDES) + SIDES)]
    sides = [draw.length((1, 2, 3), (1,)), draw.length(49, ROW_LENGTHS)]
    return sides if form.image == "row" else sides[::-1]
