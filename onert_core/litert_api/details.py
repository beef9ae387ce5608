"""Describe tensors in the dictionaries that LiteRT's `Interpreter` returns."""

from typing import Any

import numpy as np

from onert_core.dtypes import RESOURCE, STRING
from onert_core.ir.graph import Value


def tensor_details(
    value: Value, sparsity: dict[str, Any], compress_zero_points: bool
) -> dict[str, Any]:
    """With `compress_zero_points`, zero points that are all equal are given once."""
    quantization = value.quantization
    per_tensor = quantization is not None and quantization.axis is None
    scales = np.ravel(value.scale if quantization else []).astype(np.float32)
    zero_points = np.ravel(value.zero_point if quantization else []).astype(np.int32)
    block_size = (quantization and quantization.block_size) or 0
    if block_size and not zero_points.any():
        zero_points = zero_points[:0]
    elif compress_zero_points and (zero_points == zero_points[:1]).all():
        zero_points = zero_points[:1]
    return {
        "name": value.name,
        "index": value.index,
        "shape": np.array(value.shape, np.int32),
        "shape_signature": np.array(value.shape_signature or value.shape, np.int32),
        "dtype": scalar_type(value),
        "quantization": (value.scale, value.zero_point) if per_tensor else (0.0, 0),
        "quantization_parameters": {
            "scales": scales,
            "zero_points": zero_points,
            "quantized_dimension": 0 if block_size else (quantization and quantization.axis) or 0,
            "block_size": block_size,
        },
        "sparsity_parameters": sparsity,
    }


def scalar_type(value: Value) -> type:
    return {STRING: np.bytes_, RESOURCE: np.object_}.get(value.dtype, value.dtype.type)
