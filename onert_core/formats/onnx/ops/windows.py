"""The geometry of a window that slides over an image, and the layout that our ops want."""

from dataclasses import dataclass
from typing import Any, Self

from onert_core.dtypes import Shape
from onert_core.formats.onnx.converters import OnnxNode
from onert_core.formats.onnx.symbol import Symbol
from onert_core.spec.op import require

_AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "")


def channels_last(x: Symbol) -> Symbol:
    """[batch, channels, ...] as [batch, ..., channels]. A signal becomes an image of one row."""
    require(x.rank >= 3, f"{x!r} must have a batch, channels and at least one more axis")
    moved = x.moveaxis(1, -1)
    return moved.unsqueeze(1) if x.rank == 3 else moved


def channels_first(image: Symbol, rank: int) -> Symbol:
    """Undo `channels_last`, for a tensor that had this rank."""
    return (image.squeeze(1) if rank == 3 else image).moveaxis(-1, 1)


def per_axis(node: OnnxNode, name: str, count: int, least: int) -> Shape:
    """An attribute with `count` entries, none below `least`, which is also the default."""
    given = node.get(name) or (least,) * count
    require(
        len(given) == count and min(given) >= least,
        f"its {name} are {list(given)}, but must be {count} numbers of at least {least}",
    )
    return tuple(given)


@dataclass(frozen=True)
class Axis:
    """How the window slides along one axis."""

    extent: int
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    ceil: bool = False
    """Whether there is a last window that sticks out past the padding."""

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def count(self) -> int:
        """The number of windows."""
        whole, spare = divmod(self.before + self.extent + self.after - self.span, self.stride)
        if not self.ceil:
            return whole + 1
        last = whole + bool(spare)
        return last + (last * self.stride < self.before + self.extent)  # None starts in padding.

    @property
    def edges(self) -> tuple[int, int]:
        """The padding that the windows really reach."""
        end = (self.count - 1) * self.stride + self.span
        return self.before, max(end - self.before - self.extent, 0)

    @property
    def same_padding(self) -> int:
        """The total padding that gives one window for each stride."""
        return max((self.extent - 1) // self.stride * self.stride + self.span - self.extent, 0)

    @property
    def is_same(self) -> bool:
        """Whether our ops' SAME padding gives these windows."""
        return (self.before, self.count) == (self.same_padding // 2, -(-self.extent // self.stride))


@dataclass(frozen=True)
class Window:
    """One `Axis` for each spatial axis of `channels_last(x)`."""

    axes: tuple[Axis, ...]

    @classmethod
    def of(cls, node: OnnxNode, x: Symbol, taps: Shape) -> Self:
        count = x.rank - 2
        require(
            len(taps) == count > 0 and min(taps) > 0, f"a window of {list(taps)} does not fit {x!r}"
        )
        strides, dilations = (per_axis(node, name, count, 1) for name in ("strides", "dilations"))
        pads, auto = per_axis(node, "pads", 2 * count, 0), auto_pad(node)
        axes = [Axis(1)] if count == 1 else []
        for i, sizes in enumerate(zip(x.shape[2:], taps, strides, dilations, strict=True)):
            edges, ceil = pads[i::count], bool(node.get("ceil_mode"))
            if auto.startswith("SAME"):
                edges = split_padding(Axis(*sizes).same_padding, auto)
            before, after = (0, 0) if auto == "VALID" else edges
            axes.append(Axis(*sizes, before, after, ceil))
            require(axes[-1].count > 0, f"a window of {list(taps)} does not fit in {x!r}")
        return cls(tuple(axes))

    @property
    def edges(self) -> list[tuple[int, int]]:
        """The padding of each axis of the image."""
        return [(0, 0), *(axis.edges for axis in self.axes), (0, 0)]

    @property
    def padding(self) -> str | None:
        """The `padding` option that gives these windows, if there is one."""
        if not any(map(any, self.edges)):
            return "VALID"
        return "SAME" if all(axis.is_same for axis in self.axes) else None

    def padded(self, image: Symbol, value: Any = None) -> tuple[Symbol, dict[str, Any]]:
        """The image, padded if no option can do that, and our ops' padding and stride options."""
        strides = self.options("stride_{}", "stride")
        if self.padding:
            return image, {"padding": self.padding, **strides}
        return image.pad(self.edges, value), {"padding": "VALID", **strides}

    def options(self, pattern: str, field: str) -> dict[str, int]:
        """A field of each axis, under option names such as `stride_h` and `stride_w`."""
        named = zip("dhw"[-len(self.axes) :], self.axes, strict=True)
        return {pattern.format(letter): getattr(axis, field) for letter, axis in named}


def auto_pad(node: OnnxNode) -> str:
    return str(node.choice("auto_pad", _AUTO_PADS)) if node.get("auto_pad") else "NOTSET"


def split_padding(total: int, auto: str) -> tuple[int, int]:
    """The padding before and after. The odd one goes at the end only for SAME_UPPER."""
    before = total // 2 if auto == "SAME_UPPER" else total - total // 2
    return before, total - before
