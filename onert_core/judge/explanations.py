"""Find a declaration under which all of a kernel's results are legal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.judge.compare import identical
from onert_core.judge.declared import DeclaredJudge
from onert_core.judge.judgement import Judge
from onert_core.judge.precision import converted, converted_probes
from onert_core.judge.rules import possible_rules
from onert_core.numerics import Arithmetic, Declaration, Declarations
from onert_core.numerics.scope import applies
from onert_core.spec.pattern import Pattern
from onert_core.specs.pointwise import Tabulated

_FORMATS = ("float16", "tfloat32", "bfloat16")
_CURVES = ("SOFTMAX", "LOG_SOFTMAX", "HARD_SWISH", "SIN", "COS", "SQRT", "RSQRT")
# A larger error is more likely a bug than a design.
_ERRORS = (1e-6, 2e-6, 5e-6, 1e-5, 2e-5, 5e-5, 1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02)


@dataclass(frozen=True)
class Observed:
    """One call of a node, with the reference's results and those of the backend under test."""

    node: Node
    inputs: Sequence[Any]
    reference: Sequence[Array]
    results: Sequence[Array]


def candidates(node: Node, declared: Arithmetic, narrow_sums: bool) -> Iterator[Declaration]:
    """What a kernel for this node's op and dtype might declare, the strictest first.

    A declared bound is never replaced by a wider one. The bound of `narrow_sums` is so wide on long
    sums that it would explain a bug, unless short sums are tested too.
    """
    if node.is_composite or declared.widens or declared.equals is not None:
        return
    found: list[dict[str, Any]] = [{"rule": rule} for rule in possible_rules(node)]
    if declared.rule is None:
        found += [{"precision": name} for name in _FORMATS]
        found += [{"algorithm": "winograd", "tile": tile} for tile in (2, 4)]
        found += [{"precision": "float16", "algorithm": "winograd", "tile": 2}]
        if narrow_sums:
            found += [{"precision": name, "accumulate": name} for name in ("float16", "bfloat16")]
        if isinstance(node.options, Tabulated) or node.op in _CURVES:
            found += [{"max_error": error} for error in _ERRORS]
    for keywords in found:
        if all(applies(*pair, type(node.options), node.dtype, True) for pair in keywords.items()):
            yield Declaration(Pattern(node.op, node.dtype), tuple(keywords.items()))


def explains(declaration: Declaration, call: Observed) -> bool:
    """Whether the results are legal under the declaration, and look like its arithmetic."""
    judge = DeclaredJudge(call.node, call.inputs, call.reference, Declarations([[declaration]]))
    if not judge(call.results).verdict.agreed:
        return False
    # A small bug also fits a narrow format's bound. So the results must be numbers of that format,
    # or be right in float32 for the operands after their conversion to it.
    nearest = judge.arithmetic.working.nearest
    if all(identical(converted(result, nearest), result) for result in call.results):
        return True
    probes = (judge.probe, *converted_probes(judge.probe, judge.arithmetic))
    return any(Judge(p.node, p.inputs, p.reference)(call.results).verdict.agreed for p in probes)
