"""A picture as a model's input."""

from pathlib import Path
from typing import Any

import numpy as np

from onert_core.dtypes import Array, code_range
from onert_core.inputs.preparation import Preparation, Resize, encode
from onert_core.ir.graph import Value
from onert_core.util.errors import InputError
from onert_core.util.files import reading

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_DEFAULT_MEAN = _DEFAULT_STD = 127.5


def load_picture(
    path: Path, value: Value, position: int, preparation: Preparation, notes: list[str]
) -> Array:
    from PIL import Image, ImageOps

    height, width, channels, channels_first = _layout(value)
    with reading(path, "a picture"), Image.open(path) as stored:
        picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith("I;16"):  # converting would clip it
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        if picture.mode != _MODES[channels]:
            notes.append(f"converted from {picture.mode} to {_MODES[channels]}")
        picture = picture.convert(_MODES[channels])
    size = (picture.width if width < 0 else width, picture.height if height < 0 else height)
    pixels = np.atleast_3d(np.asarray(_resized(picture, size, preparation.resize, notes)))
    array = _scaled(pixels, value, position, preparation, notes)
    if channels_first:
        notes.append("channels moved first")
        return array.transpose(2, 0, 1)[None]
    return array.reshape(value.shape) if array.size == value.size else array[None]


def _layout(value: Value) -> tuple[int, int, int, bool]:
    """The height and width (-1 for any), the channels, and whether those come first."""
    shape = value.shape_signature or value.shape
    if value.rank == 4 and value.shape[0] == 1:
        if shape[3] in _MODES:
            return shape[1], shape[2], shape[3], False
        if shape[1] in _MODES:
            return shape[2], shape[3], shape[1], True
    if value.rank == 3 and value.shape[0] == 1 and min(value.shape[1:]) > 1:
        return value.shape[1], value.shape[2], 1, False
    if value.rank == 3 and shape[2] in _MODES and min(value.shape[:2]) > 1:
        return value.shape[0], value.shape[1], shape[2], False
    raise InputError(
        f"a picture cannot fill {value!r}, which is not [1, height, width, 1, 3 or 4 channels]. "
        "Prepare the array yourself and give it as .npy."
    )


def _resized(picture: Any, size: tuple[int, int], how: Resize, notes: list[str]) -> Any:
    from PIL import Image, ImageOps

    if picture.size == size:
        return picture
    change = f"from {picture.width}x{picture.height} to {size[0]}x{size[1]}"
    if how == "none":
        raise InputError(f"it must be resized {change}: use --resize stretch, crop or pad.")
    notes.append(f"resized {change} ({how}, bilinear)")
    resize = {"stretch": Image.Image.resize, "crop": ImageOps.fit, "pad": ImageOps.pad}[how]
    return resize(picture, size, Image.Resampling.BILINEAR)  # type: ignore[operator]


def _scaled(
    pixels: Array, value: Value, position: int, preparation: Preparation, notes: list[str]
) -> Array:
    mean: Any = _DEFAULT_MEAN
    std: Any = _DEFAULT_STD
    origin = "the default; set --mean and --std if the model was trained otherwise"
    if preparation.mean is not None or preparation.std is not None:
        mean, std, origin = preparation.mean or 0, preparation.std or 1, "as asked"
    elif value.dtype.kind in "iu" and (value.dtype.itemsize == 1 or not value.quantization):
        offset = code_range("int8")[0] if value.dtype == np.int8 else 0
        notes.append(f"pixels taken as the codes {offset} to {offset + 255}")
        return (pixels.astype(np.int64) + offset).astype(value.dtype)
    elif position in preparation.normalizations:
        (mean, std), origin = preparation.normalizations[position], "from the model's metadata"
    mean, std = np.atleast_1d(mean, std)
    if not {mean.size, std.size} <= {1, pixels.shape[-1]} or not std.all():
        raise InputError(f"--mean and --std take 1 or {pixels.shape[-1]} numbers, and std not 0.")
    shown = [", ".join(f"{number:g}" for number in numbers) for numbers in (mean, std)]
    notes.append(f"scaled as (pixel - {shown[0]}) / {shown[1]} ({origin})")
    return encode((pixels - mean.astype(np.float64)) / std, value, notes)
