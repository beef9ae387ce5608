"""What the ops that only move data have in common."""

from collections.abc import Sequence
from typing import Any

from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Op, require
from onert_core.spec.signature import NUMBERS

FIXED_WIDTH = f"{NUMBERS} bf16 c64 bool"
"""Every type but strings."""


class Movement(Op):
    """An op whose results are copies of its operands' elements."""

    on_codes = True

    def result_quantization(self, inputs: Sequence[Any], kind: str) -> Quantization | None:
        kept = super().result_quantization(inputs, kind)
        require(
            kept is None or kept.axis is None,
            "this op cannot move elements with per-channel scales; dequantize the tensor first",
        )
        return kept
