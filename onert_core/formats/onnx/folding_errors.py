"""The rounding errors of steps that a body computes once from constants, and so does not show."""

import ml_dtypes
import numpy as np

from onert_core.dtypes import Array


def batch_norm_error(epsilon: float, x: Array, *parameters: Array) -> Array:
    """A kernel computes x * f + (bias - mean * f), where f = scale / sqrt(variance + epsilon).

    The factor takes four roundings and the shift two more, each of half an ULP.
    """
    scale, bias, mean, variance = (
        array.astype(np.float64).reshape(array.shape + (1,) * (x.ndim - 1 - array.ndim))
        for array in parameters
    )
    factor = np.abs(scale) / np.sqrt(variance + epsilon)
    terms = 2 * np.abs(x.astype(np.float64)) * factor + 3 * np.abs(mean) * factor + np.abs(bias) / 2
    return float(ml_dtypes.finfo(x.dtype).eps) * terms
