"""Contents for drawn tensors."""

from typing import Literal, TypeAlias

import numpy as np

from onert_core.accuracy import float_info
from onert_core.dtypes import QUANTIZED_KINDS, Array, DType, Shape, code_range, is_float, storage

Style: TypeAlias = Literal["small", "ordinary", "halves", "edges", "wide"]

TAME_STYLES: tuple[Style, ...] = ("small", "ordinary", "ordinary", "halves")
STYLES: tuple[Style, ...] = (*TAME_STYLES, "edges", "wide")

_WORDS = (b"", b"a", b"film", b"a fine film", b" two  spaces ", "\u00e9t\u00e9".encode(), b"a\0b")


def values(
    rng: np.random.Generator,
    kind: str,
    shape: Shape,
    style: Style,
    within: tuple[float, float] | None = None,
) -> Array:
    dtype, _ = storage(kind)
    if kind == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if kind == "string":
        return np.asarray(np.array(_WORDS, object)[rng.integers(len(_WORDS), size=shape)], object)
    if dtype.kind == "c":
        parts = _floats(rng, float_info(dtype).dtype, (*shape, 2), style, within)
        return parts.view(dtype).reshape(shape)
    if is_float(dtype):
        return _floats(rng, dtype, shape, style, within)
    return _integers(rng, kind, shape, style, within)


def _floats(
    rng: np.random.Generator,
    dtype: DType,
    shape: Shape,
    style: Style,
    within: tuple[float, float] | None,
) -> Array:
    info = float_info(dtype)
    low, high = within or (-8, 8)
    drawn = rng.uniform(low, high, shape)
    if style in ("small", "halves"):
        grid = 1 if style == "small" else 4
        drawn = np.clip(np.round(drawn * grid) / grid, low, high)
    elif style == "wide":
        drawn = drawn * 2.0 ** rng.integers(-info.maxexp // 4, info.maxexp // 4, shape)
    elif style == "edges":
        edges = np.array([0, np.nan, np.inf, info.max, info.tiny, info.tiny / 4, 1, 100], float)
        picked = rng.choice(edges, shape) * rng.choice([-1, 1], shape)
        drawn = np.where(rng.random(shape) < 0.25, picked, drawn)
    return np.asarray(drawn).astype(dtype)


def _integers(
    rng: np.random.Generator,
    kind: str,
    shape: Shape,
    style: Style,
    within: tuple[float, float] | None,
) -> Array:
    dtype, _ = storage(kind)
    low, high = code_range(kind)
    if within:
        low, high = max(low, int(within[0])), min(high, int(within[1]))
    elif style in TAME_STYLES and kind not in QUANTIZED_KINDS:
        low, high = max(low, -100), min(high, 100)
    if style == "small":
        middle = (low + high + 1) // 2 if kind in QUANTIZED_KINDS else min(max(0, low), high)
        low, high = max(low, middle - 8), min(high, middle + 8)
    drawn = rng.integers(low, high, shape, dtype, endpoint=True)
    if style == "edges":
        # Beyond 2^24 and 2^53, a conversion to float32 or float64 loses the last bit.
        edges = (low, low + 1, -1, 0, 1, 2**24 + 1, 2**53, 2**53 + 1, high - 1, high)
        picked = rng.choice(np.array([n for n in edges if low <= n <= high], dtype), shape)
        drawn = np.where(rng.random(shape) < 0.6, picked, drawn)
    return np.asarray(drawn, dtype)
