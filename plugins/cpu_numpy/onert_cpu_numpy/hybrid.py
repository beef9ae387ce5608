"""How a hybrid op quantizes its float input to 8 bits on each run."""

import numpy as np

from onert_core import Array
from onert_cpu_numpy.fixed_point import round_half_away


def quantize_rows(rows: Array, asymmetric: bool) -> tuple[Array, Array]:
    """Quantize along the last axis: float32 `steps` and `scale` with rows ≈ steps * scale.

    `steps` are the codes minus their zero point, and `scale` keeps the last axis, of length 1.
    """
    return _asymmetric(rows) if asymmetric else _symmetric(rows)


def _symmetric(rows: Array) -> tuple[Array, Array]:
    peak = np.abs(rows).max(axis=-1, keepdims=True, initial=0)
    peak[peak == 0] = 127
    return _nearest_steps(rows * (127 / peak)).clip(-127, 127), peak / 127


def _asymmetric(rows: Array) -> tuple[Array, Array]:
    low = rows.min(axis=-1, keepdims=True, initial=0)
    high = rows.max(axis=-1, keepdims=True, initial=0)
    scale = np.where(low == high, 1, (high - low).astype(np.float64) / 255)
    # Derive the zero point from the end of the range nearer to zero, which rounds less.
    from_low = 128 - low / scale < 127 + high / scale
    zero_point = round_half_away(np.where(from_low, -128 - low / scale, 127 - high / scale))
    zero_point, scale = zero_point.clip(-128, 127).astype(np.float32), scale.astype(np.float32)
    steps = _nearest_steps(rows * (1 / scale))
    return steps.clip(-128 - zero_point, 127 - zero_point), scale


def _nearest_steps(real: Array) -> Array:
    """Round as LiteRT does: by adding 0.5 in float32 in vectors of 8, and exactly in the tail."""
    steps = np.trunc(real + np.copysign(np.float32(0.5), real))
    if tail := real.shape[-1] % 8:
        steps[..., -tail:] = round_half_away(real[..., -tail:])
    return steps
