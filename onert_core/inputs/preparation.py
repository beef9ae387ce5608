"""What the user may set about turning a file into an input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from onert_core.dtypes import Array, code_range, is_float
from onert_core.ir.graph import Value
from onert_core.util.errors import InputError

Resize: TypeAlias = Literal["stretch", "crop", "pad", "none"]
Pixels: TypeAlias = Literal["unit", "signed", "raw", "imagenet"]


class PixelScaling(NamedTuple):
    mean: tuple[float, ...]
    std: tuple[float, ...]
    meaning: str


PIXEL_SCALINGS: dict[Pixels, PixelScaling] = {
    "unit": PixelScaling((0,), (255,), "from 0 to 1"),
    "signed": PixelScaling((127.5,), (127.5,), "from -1 to 1, as for MobileNet and Inception"),
    "raw": PixelScaling((0,), (1,), "from 0 to 255, unchanged"),
    "imagenet": PixelScaling(
        (123.675, 116.28, 103.53),
        (58.395, 57.12, 57.375),
        "by ImageNet's mean and std, as for torchvision's models",
    ),
}


@dataclass(frozen=True)
class Preparation:
    resize: Resize = "stretch"
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None
    """A pixel from 0 to 255 becomes (pixel - mean) / std: one number, or one per channel."""
    quantize: bool = False
    """Whether an array of floats may be quantized for a quantized input."""
    sample_rate: int | None = None
    """The rate to resample sound to. It overrides the one in the model's metadata."""
    guess_scaling: bool = False
    """Whether to guess an unknown pixel scaling. Only for results that do not depend on it."""


def encode(real: Array, value: Value, notes: list[str]) -> Array:
    """Convert real numbers to the type of `value`, and quantize them if `value` is quantized."""
    if is_float(value.dtype):
        return real.astype(value.dtype)
    if value.quantization is None:
        if value.dtype.kind in "iu" and (real == np.rint(real)).all():
            low, high = code_range(value.kind)
            if low <= real.min() and real.max() <= high:
                return real.astype(value.dtype)
        raise InputError(
            f"the input is {value!r} with no scale, so it takes only whole numbers of its range. "
            "Prepare the array yourself and give it as .npy."
        )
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
