"""What the user may set about turning a file into an input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from onert_core.dtypes import Array, code_range, is_float
from onert_core.ir.graph import Value
from onert_core.util.errors import InputError

Resize: TypeAlias = Literal["stretch", "crop", "pad", "none"]


@dataclass(frozen=True)
class Preparation:
    resize: Resize = "stretch"
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None
    """A pixel from 0 to 255 becomes (pixel - mean) / std: one number, or one per channel."""
    quantize: bool = False
    """Whether an array of floats may be quantized for a quantized input."""
    sample_rate: int | None = None
    normalizations: Mapping[int, tuple[Array, Array]] = field(default_factory=dict)
    """The mean and std that the model's metadata give, by input position."""


def encode(real: Array, value: Value, notes: list[str]) -> Array:
    """Real numbers in the type of `value`, quantized if it is."""
    if is_float(value.dtype):
        return real.astype(value.dtype)
    if value.quantization is None:
        raise InputError(f"the input is {value!r} with no scale, so real numbers cannot fill it.")
    if np.isnan(real).any():
        raise InputError("it holds NaN, which has no quantized code.")
    scale, zero_point = value.quantization.broadcast(real.shape)
    steps = real / scale
    codes = np.trunc(steps + np.copysign(0.5, steps)) + zero_point
    clipped = np.clip(codes, *code_range(value.kind))
    saturated = int(np.count_nonzero(codes != clipped))
    notes.append(
        f"quantized with scale {np.mean(scale):.6g} and zero point {np.mean(zero_point):g}"
        + (f" ({saturated:,} values saturated)" if saturated else "")
    )
    return clipped.astype(value.dtype)
