"""Files that hold arrays as they are: `.npy`, raw bytes, and onert's HDF5 dumps."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from onert_core.dtypes import STRING, Array, canonical, is_float
from onert_core.inputs.preparation import Preparation, encode
from onert_core.ir.graph import Value
from onert_core.util.errors import InputError, Unsupported
from onert_core.util.files import read_array, reading


def load_npy(path: Path) -> Array:
    with reading(path, "an .npy array"), path.open("rb") as file:
        return read_array(file)


def load_raw(path: Path, value: Value, notes: list[str]) -> Array:
    with reading(path, "raw bytes"):
        content = path.read_bytes()
    if value.dtype == STRING and value.size == 1:
        notes.append("read as one string")
        return np.array([content], STRING).reshape(value.shape)
    needed, shape = value.size * value.dtype.itemsize, value.shape
    if len(content) != needed or value.dtype == STRING:
        shape = value.shape_signature or ()
        unit = -math.prod(shape) * value.dtype.itemsize
        if shape.count(-1) != 1 or not unit or len(content) % unit or value.dtype == STRING:
            fits_floats = len(content) == 4 * value.size
            as_floats = " That would fit float32 values." if fits_floats else ""
            raise InputError(
                f"expected {needed:,} raw bytes for {value!r}, but got {len(content):,}."
                f"{as_floats} Other formats are .npy, .npz, HDF5, pictures and WAV."
            )
    notes.append(f"read as raw little-endian {value.dtype}")
    stored = np.frombuffer(content, np.uint8 if value.kind == "bool" else value.dtype)
    return stored.astype(value.dtype).reshape(shape)


def load_hdf5(path: Path) -> list[dict[str, Array]]:
    """Read each run's arrays, keyed by input position. onert writes `/value/[RUN/]INPUT`."""
    try:
        import h5py
    except ImportError:
        raise Unsupported(f'{path} is HDF5: install onert-core with the extra "hdf5".') from None

    def members(group: Any) -> dict[str, Any]:
        # Links are left out, as they may lead to other files.
        keys = (k for k in group if isinstance(group.get(k, getlink=True), h5py.HardLink))
        return {key: group[key] for key in sorted(keys, key=lambda key: (len(key), key))}

    with reading(path, "an onert HDF5 dump"), h5py.File(path, "r") as file:
        top = members(members(file).get("value", file))
        nested = top and all(isinstance(item, h5py.Group) for item in top.values())
        runs = map(members, top.values()) if nested else [top]
        return [{key: canonical(np.asarray(item[()])) for key, item in run.items()} for run in runs]


def converted(array: Array, value: Value, preparation: Preparation, notes: list[str]) -> Array:
    """Convert `array` to the input's type, if that is harmless or was asked for."""
    if array.dtype == value.dtype:
        return array
    if is_float(array.dtype) and value.quantization:
        if not preparation.quantize:
            raise InputError(
                f"expected the codes of {value!r} (scale {np.mean(value.scale):.6g}, zero point "
                f"{np.mean(value.zero_point):g}), but got {array.dtype}{list(array.shape)}. "
                "Add --quantize if these are real numbers."
            )
        return encode(array.astype(np.float64), value, notes)
    both_floats = is_float(array.dtype) and is_float(value.dtype)
    both_plain = array.dtype.kind in "iu" and value.dtype.kind in "iu" and not value.quantization
    if both_floats or (both_plain and np.array_equal(array.astype(value.dtype), array)):
        notes.append(f"converted from {array.dtype} to {value.dtype}")
        with np.errstate(over="ignore"):
            return array.astype(value.dtype)
    return array
