"""An array that carries its quantization."""

import sys
from typing import Any

import numpy as np
import numpy.typing as npt

from onert_core.dtypes import Array, DType, Shape, kind_of, storage
from onert_core.ir.quantization import Quantization
from onert_core.util.errors import InputError, ModelError


class Tensor:
    """An array with its quantization. It shares the memory of `data`, and never copies it.

    With a `scale`, the data are quantized codes.

    For per-channel quantization, give arrays for `scale` and `zero_point`, and their `axis`.
    """

    __slots__ = ("data", "quantization")

    def __init__(
        self,
        data: Any,
        scale: npt.ArrayLike | None = None,
        zero_point: npt.ArrayLike | None = None,
        axis: int | None = None,
    ) -> None:
        self.data: Array = as_array(data)
        self.quantization: Quantization | None = None
        if scale is None:
            if zero_point is not None or axis is not None:
                raise InputError("a Tensor with a zero point or an axis needs a scale too.")
            return
        if self.data.dtype.kind not in "iu":
            raise InputError(
                f"a quantized Tensor holds integer codes, not {self.data.dtype}. "
                "Use oc.ops.quantize to turn floats into codes."
            )
        if axis is not None and axis < 0:
            axis += self.data.ndim
        try:
            self.quantization = Quantization.of(
                scale, 0 if zero_point is None else zero_point, axis
            )
            self.quantization.validate(self.shape, kind_of(self.dtype))
        except (ModelError, TypeError, ValueError) as error:
            raise InputError(f"this Tensor's quantization is invalid: {error}") from None

    @property
    def shape(self) -> Shape:
        return self.data.shape

    @property
    def dtype(self) -> DType:
        return self.data.dtype

    @property
    def scale(self) -> Any:
        return self.quantization and self.quantization.scale

    @property
    def zero_point(self) -> Any:
        return self.quantization and self.quantization.zero_point

    @property
    def axis(self) -> int | None:
        return self.quantization.axis if self.quantization else None

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.data.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.data.__dlpack_device__()

    def __repr__(self) -> str:
        if self.quantization is None:
            return f"Tensor({self.data!r})"
        axis = "" if self.axis is None else f", axis={self.axis}"
        return f"Tensor({self.data!r}, scale={self.scale!r}, zero_point={self.zero_point!r}{axis})"


def as_array(data: Any) -> Array:
    """Return a NumPy view of any library's array, or make an array from a nested list."""
    try:
        if hasattr(data, "detach"):  # torch does not export a tensor that tracks gradients.
            data = data.detach()
            if str(data.dtype) == "torch.bfloat16":  # torch cannot export bfloat16 to NumPy.
                return data.view(sys.modules["torch"].int16).numpy().view(storage("bfloat16")[0])
        if hasattr(data, "__dlpack__") and not hasattr(data, "__array__"):
            return np.from_dlpack(data)
        return np.asarray(data)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise InputError(f"cannot read a {type(data).__name__} as an array: {error}") from None
