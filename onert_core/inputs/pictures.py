"""A picture as a model's input."""

from pathlib import Path
from typing import Any

import numpy as np

from onert_core.dtypes import Array, code_range
from onert_core.inputs.preparation import PIXEL_SCALINGS, Preparation, Resize, encode
from onert_core.ir.graph import Value
from onert_core.ir.metadata import InputMetadata
from onert_core.util.errors import InputError
from onert_core.util.files import reading

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_FREE = -1
_WHITE = 255

# TIFF's tags, and values of two of them.
_BITS_PER_SAMPLE, _PHOTOMETRIC, _SAMPLE_FORMAT = 258, 262, 339
_WHITE_IS_ZERO, _SIGNED = 0, 2


def load_picture(
    path: Path, value: Value, preparation: Preparation, metadata: InputMetadata, notes: list[str]
) -> Array:
    from PIL import Image

    height, width, channels, channels_first = _layout(value, metadata.channels_first)
    with reading(path, "a picture"), Image.open(path) as stored:
        picture = _decoded(stored, _MODES[channels], notes)
    size = (
        picture.width if width == _FREE else width,
        picture.height if height == _FREE else height,
    )
    pixels = np.atleast_3d(np.asarray(_resized(picture, size, preparation.resize, notes)))
    if pixels.shape[-1] != channels:  # a deep grey picture, which Pillow cannot convert
        pixels = np.dstack([pixels, pixels, pixels, np.full_like(pixels, _WHITE)][:channels])
    array = _scaled(pixels, value, preparation, metadata, notes)
    if channels_first:
        notes.append("channels moved first")
        planes = array.transpose(2, 0, 1)
        return planes[None] if value.rank == 4 else planes
    if value.rank == 4:
        return array[None]
    return array[None, :, :, 0] if _is_grey_batch(value) else array


def _layout(value: Value, prefers_first: bool) -> tuple[int, int, int, bool]:
    """The input's height, width and channels, and whether the channels come first."""
    shape = value.shape_signature or value.shape
    if value.rank == 4 and value.shape[0] == 1:
        for known in (shape, value.shape):  # a free channel axis keeps its declared size
            if known[3] in _MODES and not (prefers_first and known[1] in _MODES):
                return shape[1], shape[2], known[3], False
            if known[1] in _MODES:
                return shape[2], shape[3], known[1], True
    if prefers_first and value.rank == 3 and shape[0] in _MODES:
        return shape[1], shape[2], shape[0], True
    if _is_grey_batch(value):
        return shape[1], shape[2], 1, False
    if value.rank == 3 and value.shape[2] in _MODES and 1 not in shape[:2]:
        return shape[0], shape[1], value.shape[2], False
    raise InputError(
        f"a picture cannot fill {value!r}, which is not [1, height, width, 1, 3 or 4 channels]. "
        "Prepare the array yourself and give it as .npy."
    )


def _is_grey_batch(value: Value) -> bool:
    """Whether the input is [1, height, width], as opposed to [height, width, channels]."""
    shape = value.shape_signature or value.shape
    if value.rank != 3 or value.shape[0] != 1 or 1 in shape[1:]:
        return False
    return shape[0] == 1 or shape[2] not in _MODES


def _decoded(stored: Any, mode: str, notes: list[str]) -> Any:
    """The upright picture with values from 0 to 255, in `mode` or, if it is deep, as floats."""
    from PIL import Image, ImageOps

    tags = getattr(stored, "tag_v2", {})
    white = _white_level(stored, tags)
    picture = ImageOps.exif_transpose(stored)
    if getattr(stored, "is_animated", False):
        notes.append("first frame taken")
    if picture.mode != mode:
        notes.append(f"converted from {picture.mode} to {mode}")
    if white is None:
        # Pillow converts each 8-bit mode to RGB or RGBA, but not always to grey.
        return picture.convert("RGB" if picture.mode == "LAB" else "RGBA").convert(mode)
    levels = np.asarray(picture, np.float64)
    if not ((levels >= 0) & (levels <= white)).all():
        raise InputError(
            f"its values run from {levels.min():g} to {levels.max():g}, but a picture of this "
            f"type has them from 0 to {white}. Scale it yourself and give it as .npy."
        )
    if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO:  # Pillow inverts only up to 8 bits
        levels = white - levels
    notes.append(f"levels 0 to {white} taken as 0 to {_WHITE}")
    return Image.fromarray((levels * _WHITE / white).astype(np.float32))


def _white_level(stored: Any, tags: Any) -> int | None:
    """The value of white in a picture with over 8 bits per pixel. None for any other picture."""
    if stored.mode == "F":
        return 1
    if _SIGNED not in tags.get(_SAMPLE_FORMAT, ()):
        if not stored.mode.startswith("I"):
            return None
        if stored.format in ("PNG", "PPM", "JPEG2000"):  # Pillow scales these to 16 bits
            return 2**16 - 1
        if stored.format == "TIFF" and stored.mode != "I":
            return 2 ** tags[_BITS_PER_SAMPLE][0] - 1
    raise InputError(
        "it holds signed or 32-bit integers, and the file does not say which value is white. "
        "Save it as an 8-bit or 16-bit PNG, or scale it yourself and give it as .npy."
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
    pixels: Array, value: Value, preparation: Preparation, metadata: InputMetadata, notes: list[str]
) -> Array:
    mean: Any
    std: Any
    if preparation.mean is not None or preparation.std is not None:
        mean, std, origin = preparation.mean or 0, preparation.std or 1, "as asked"
    elif value.dtype.kind in "iu" and value.dtype.itemsize == 1 and not value.bits:
        lowest = code_range(value.kind)[0]
        notes.append(f"pixels taken as the codes {lowest} to {lowest + _WHITE}")
        return (np.rint(pixels.astype(np.float32)) + lowest).astype(value.dtype)
    elif metadata.std:
        mean, std, origin = metadata.mean or 0, metadata.std, "from the model's metadata"
    elif preparation.guess_scaling:
        is_integer = value.dtype.kind in "iu" and not value.quantization
        mean, std, _ = PIXEL_SCALINGS["raw" if is_integer else "signed"]
        origin = "a guess; set it with --pixels, or with --mean and --std"
    else:
        choices = (f"  --pixels {name:9} {s.meaning}\n" for name, s in PIXEL_SCALINGS.items())
        raise InputError(
            f"the model does not say how pixels are scaled for {value!r}. Choose the scaling that "
            f"it was trained with:\n{''.join(choices)}  --mean M --std S   (pixel - M) / S"
        )
    mean, std = np.atleast_1d(mean, std)
    channels = pixels.shape[-1]
    if not {mean.size, std.size} <= {1, channels}:
        raise InputError(
            f"the scaling has {max(mean.size, std.size)} channels, but the input has {channels}. "
            "Give --mean and --std one number each, or one per channel."
        )
    if not (std.all() and np.isfinite([*mean, *std]).all()):
        raise InputError("the mean and std must be finite, and std not 0. Set --mean and --std.")
    shown = [", ".join(f"{number:g}" for number in numbers) for numbers in (mean, std)]
    notes.append(f"scaled as (pixel - {shown[0]}) / {shown[1]} ({origin})")
    if value.dtype.kind in "iu" and not value.quantization:
        pixels = np.rint(pixels.astype(np.float32))
    return encode((pixels - mean.astype(np.float64)) / std, value, notes)
