"""Which ops each keyword of a declaration has a meaning for."""

from onert_core.dtypes import QUANTIZED_KINDS
from onert_core.ir.graph import Node
from onert_core.numerics.rules import NEAREST_RULES, RECIPROCAL, SCALING_RULES, SHORT_SUM
from onert_core.spec.op import Op, signatures_by_dtype
from onert_core.specs.weighted import WeightedSum

WINOGRAD_OPS = ("CONV_2D", "DEPTHWISE_CONV_2D")
RESCALING_OPS = ("QUANTIZE", "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "ABS", "SUM", "MEAN")
"""The ops that scale the codes of one operand, or a sum of those codes."""

_INEXACT = {"float16", "bfloat16", "float32", "float64", *QUANTIZED_KINDS}


def scales_products(spec: type[Op]) -> bool:
    """Whether the op's quantized kernels scale a product of two codes, or a sum of such."""
    return issubclass(spec, WeightedSum) or spec.name == "MUL"


def applies(keyword: str, value: object, spec: type[Op], dtype: str, named: bool) -> bool:
    """Whether the keyword has a meaning for this op in this dtype.

    `named` is false if the key is `*` or `*:dtype`, and so does not name the op.
    """
    if keyword in ("equals", "alignment") or spec.is_composite:
        return True
    signatures = signatures_by_dtype(spec).get(dtype, ())
    operands = {kind for one in signatures for slot in one.inputs for kind in slot.kinds}
    results = {kind for one in signatures for slot in one.outputs for kind in slot.kinds}
    if keyword in ("precision", "accumulate"):
        return "float32" in operands | results
    if keyword in ("algorithm", "tile"):
        return spec.name in WINOGRAD_OPS and dtype == "float32"
    if keyword == "max_error":
        return bool(results & _INEXACT)
    rounds = bool(results.intersection(QUANTIZED_KINDS)) and not spec.on_codes
    has_one_result = not spec.state_operands and any(len(one.outputs) == 1 for one in signatures)
    return rounds and has_one_result and _has_rule(value, spec, dtype, named)


def applies_to_node(keyword: str, node: Node) -> bool:
    """Whether a keyword that `applies` to a node's op and dtype also suits its own tensors."""
    if keyword in ("precision", "accumulate"):
        return any(value and value.kind == "float32" for value in (*node.inputs, *node.outputs))
    if keyword == "rule" and not node.is_composite:
        return len(node.outputs) == 1 and node.outputs[0].kind in QUANTIZED_KINDS
    return True


def _has_rule(rule: object, spec: type[Op], dtype: str, named: bool) -> bool:
    if rule == SHORT_SUM:
        return spec.name in ("ADD", "SUB")
    if (spec.name, dtype) == ("QUANTIZE", "float32"):
        in_float32 = rule in ("float32, ties away", "float32, ties to even")
        return rule == RECIPROCAL or (named and (in_float32 or rule in NEAREST_RULES))
    if rule == RECIPROCAL or dtype not in QUANTIZED_KINDS:
        return False
    if scales_products(spec) or not named:
        return scales_products(spec)
    if spec.name in ("ADD", "SUB"):
        return rule in NEAREST_RULES or rule not in SCALING_RULES or "float32" not in str(rule)
    return spec.name in RESCALING_OPS or rule in NEAREST_RULES
