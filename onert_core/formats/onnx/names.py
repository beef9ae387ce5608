"""ONNX's op names, for settings. Importing this module does not import the onnx package."""

import importlib.util

DEFAULT_DOMAIN = "ai.onnx"
EVERY_OP = "ONNX"
"""The name by which a backend claims, or a rule picks, all ONNX nodes."""


def full_name(op_type: str) -> str | None:
    """`ai.onnx.Conv` for `Conv`. Gives None if ONNX has no such op, or is not installed."""
    if not op_type.isidentifier() or importlib.util.find_spec("onnx") is None:
        return None
    from onnx.defs import has

    return f"{DEFAULT_DOMAIN}.{op_type}" if has(op_type) else None
