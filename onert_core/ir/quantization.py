"""Affine quantization: real = scale * (code - zero_point)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from onert_core.dtypes import Array, Shape, code_range, read_only
from onert_core.util.errors import ModelError


@dataclass(frozen=True, eq=False)
class Quantization:
    """The scale and the zero point of a tensor. Make one with `Quantization.of`.

    Per tensor, they are two numbers. Per channel, they are two vectors along `axis`. Blockwise,
    they are two arrays of the tensor's rank, with one entry per `block_size` values along `axis`.

    Scales have float32 values, as in a model file. They are stored as float64, so that a kernel
    can choose whether to round a product of scales to float32.
    """

    scale: Any
    zero_point: Any
    axis: int | None = None
    block_size: int | None = None
    ties_to_even: bool = False
    """True for a tensor of an ONNX model: its op works in float32, and rounds a tie to even."""

    @classmethod
    def of(
        cls,
        scale: npt.ArrayLike,
        zero_point: npt.ArrayLike = 0,
        axis: int | None = None,
        block_size: int | None = None,
    ) -> "Quantization":
        with np.errstate(all="ignore"):
            scales = np.asarray(scale, np.float32).astype(np.float64)
        zero_points = np.asarray(zero_point)
        if zero_points.dtype.kind not in "iu":
            raise ModelError(f"a zero point must be an integer, not {zero_point!r}.")
        if zero_points.size not in (1, scales.size):
            raise ModelError(f"it has {scales.size} scales but {zero_points.size} zero points.")
        if scales.size == 1 and block_size is None:
            return cls(scales.item(), zero_points.item())
        if axis is None:
            raise ModelError(f"it has {scales.size} scales, so it needs the axis that they follow.")
        if zero_points.size == 1:  # blockwise, a copy for each scale would take many megabytes
            zero_points = np.broadcast_to(np.int64(zero_points.item()), scales.shape)
        else:
            zero_points = zero_points.astype(np.int64).reshape(scales.shape)
        return cls(read_only(scales), read_only(zero_points), axis, block_size)

    @property
    def key(self) -> tuple[object, ...]:
        """A hashable form of the parameters, for comparing them."""
        if self.axis is None:
            return self.scale, self.zero_point, self.ties_to_even
        return self.scale.tobytes(), self.zero_point.tobytes(), self.axis, self.block_size

    def validate(self, shape: Shape | None, kind: str) -> None:
        """Raise `ModelError` unless these parameters suit this kind, and this shape if known."""
        low, high = code_range(kind)
        if self.axis is None and 0 < self.scale < np.inf and low <= self.zero_point <= high:
            return
        scales, zero_points = np.atleast_1d(self.scale, self.zero_point)
        # Converters give the scale 0 to an all-zero channel or block. A bias's scale may underflow.
        may_be_zero = self.axis is not None or kind in ("int32", "int64")
        valid = np.isfinite(scales) & ((scales >= 0) if may_be_zero else (scales > 0))
        if not valid.all():
            raise ModelError(f"its scale is {scales[~valid][0]}; a scale must be positive.")
        if not any(zero_points.strides):  # one number, repeated
            zero_points = zero_points.flat[:1]
        outside = (zero_points < low) | (zero_points > high)
        if outside.any():
            raise ModelError(
                f"its zero point {zero_points[outside][0]} is outside {low} to {high}."
            )
        if self.axis is None or shape is None:
            return
        if not 0 <= self.axis < len(shape):
            raise ModelError(f"it is quantized along axis {self.axis} but has rank {len(shape)}.")
        if self.block_size is None and scales.shape != (shape[self.axis],):
            raise ModelError(
                f"it has {shape[self.axis]} channels on axis {self.axis} but {scales.size} scales."
            )

    def broadcast(self, shape: Shape) -> tuple[Any, Any]:
        """Return the scale and the zero point in a shape that broadcasts to `shape`."""
        if self.axis is None:
            return self.scale, self.zero_point
        if self.block_size is not None:
            blocks = np.arange(shape[self.axis]) // self.block_size
            return self.scale.take(blocks, self.axis), self.zero_point.take(blocks, self.axis)
        layout = [-1 if axis == self.axis else 1 for axis in range(len(shape))]
        return self.scale.reshape(layout), self.zero_point.reshape(layout)

    def real(self, codes: Array) -> Array:
        """Return the real numbers that `codes` stand for, as float64."""
        scale, zero_point = self.broadcast(codes.shape)
        return np.asarray((codes.astype(np.float64) - zero_point) * scale)
