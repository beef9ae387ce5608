"""Contents for drawn tensors."""

from typing import Literal, TypeAlias

import numpy as np

from onert_core.accuracy import float_info
from onert_core.dtypes import QUANTIZED_KINDS, Array, DType, Shape, code_range, is_float, storage

Style: TypeAlias = Literal[
    "small", "ordinary", "halves", "bell", "high", "low", "sparse", "last", "edges", "wide"
]
"""`high` and `low` drive sums to their limits. In a long sum, one term still shows if the data is
`sparse`, or has its weight in the `last` places of the longest axis."""

USUAL_STYLES: tuple[Style, ...] = ("ordinary", "ordinary", "ordinary", "bell")
LONG_STYLES: tuple[Style, ...] = ("ordinary", "ordinary", "high", "high", "low", "sparse", "last")
LONG_FLOAT_STYLES: tuple[Style, ...] = ("ordinary", "last", "high", "last", "low", "sparse", "last")
"""The bound of a long float sum is wide, so more of them need data in which one term shows."""
MODERATE_STYLES: tuple[Style, ...] = (
    *("small", "small", "ordinary", "ordinary", "ordinary", "halves", "halves"),
    *("bell", "high", "low", "sparse", "last"),
)
STYLES: tuple[Style, ...] = (*MODERATE_STYLES, "edges", "edges", "edges", "wide", "wide")

_WORDS = (b"", b"a", b"film", b"a fine film", b" two  spaces ", "\u00e9t\u00e9".encode(), b"a\0b")


def values(
    rng: "np.random.Generator",
    kind: str,
    shape: Shape,
    style: Style,
    within: tuple[float, float] | None = None,
    zero: int = 0,
    float_format: str | None = None,
) -> Array:
    """`zero` is the code for 0. Floats stay in the range of `float_format`, if that is narrower."""
    dtype, _ = storage(kind)
    if kind == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if kind == "string":
        return np.asarray(np.array(_WORDS, object)[rng.integers(len(_WORDS), size=shape)], object)
    if dtype.kind == "c":
        part = float_info(dtype).dtype
        parts = _floats(rng, part, (*shape, 2), style, within).astype(part)
        return parts.view(dtype).reshape(shape)
    if is_float(dtype):
        formats = (dtype, storage(float_format or kind)[0])
        narrowest = min(formats, key=lambda each: float(float_info(each).max))
        return _floats(rng, narrowest, shape, style, within).astype(dtype)
    return _integers(rng, kind, shape, style, within, zero)


def _floats(
    rng: "np.random.Generator",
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
    elif style == "wide" and rng.integers(2):  # all beyond a start value such as 1e9 or -1e9
        drawn = (np.abs(drawn) + 1) * rng.choice((-1, 1)) * 2.0 ** (info.maxexp // 4 - 1)
    elif style == "wide":
        drawn = drawn * 2.0 ** rng.integers(-info.maxexp // 4, info.maxexp // 4, shape)
    elif style == "edges":
        edges = np.array([0, np.nan, np.inf, info.max, info.tiny, info.tiny / 4, 1, 100], float)
        picked = rng.choice(edges, shape) * rng.choice([-1, 1], shape)
        drawn = np.where(rng.random(shape) < 0.25, picked, drawn)
    elif style != "ordinary":
        drawn = _skewed(rng, np.asarray(drawn), style, low, high, 0)
    return np.asarray(drawn)


def _integers(
    rng: "np.random.Generator",
    kind: str,
    shape: Shape,
    style: Style,
    within: tuple[float, float] | None,
    zero: int,
) -> Array:
    dtype, _ = storage(kind)
    low, high = code_range(kind)
    if within:
        low, high = max(low, int(within[0])), min(high, int(within[1]))
    elif style in MODERATE_STYLES and kind not in QUANTIZED_KINDS:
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
    elif style in _SKEWED and high - low < 2**52:
        drawn = _skewed(rng, np.asarray(drawn, float), style, low, high, zero).round()
    return np.asarray(drawn, dtype)


_SKEWED = ("bell", "high", "low", "sparse", "last")


def _skewed(
    rng: "np.random.Generator", even: Array, style: Style, low: float, high: float, zero: float
) -> Array:
    """Turn values that are spread evenly from `low` to `high` into those of another style."""
    zero = min(max(zero, low), high)
    if style == "bell":
        return np.asarray(zero + (even - zero) * rng.random(even.shape) ** 2)
    if style in ("high", "low"):
        # Most values are at the end itself. The rest differ, so that their order still matters.
        end, share = high if style == "high" else low, rng.choice((0.02, 0.25))
        return np.where(rng.random(even.shape) < share, end + (even - end) / 4, end)
    if not even.size or not even.ndim:
        return even
    length = max(even.shape)
    layout = [1] * even.ndim
    layout[even.ndim - 1 - even.shape[::-1].index(length)] = length
    kept = np.zeros(length, bool)
    kept[-3:] = True
    if style == "last":
        return np.where(kept.reshape(layout), high + (even - high) / 4, zero + (even - zero) / 256)
    block_ends = [2**n - side for n in range(7, length.bit_length()) for side in (0, 1)]
    kept[[0, *(n for n in block_ends if n < length), *rng.integers(length, size=3)]] = True
    return np.where(kept.reshape(layout), even, zero)
