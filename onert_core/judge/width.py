"""Find out whether a declaration is so wide that a test cannot fail."""

from collections.abc import Sequence

import numpy as np

from onert_core.accuracy import Allowed
from onert_core.dtypes import Array
from onert_core.ir.graph import Value
from onert_core.judge.judgement import Judge

# Results that are all nearly equal, such as a saturated sigmoid's, fit one value even under a tight
# bound. So the bound must also be this wide, as a share of the largest result.
_WIDE = 0.1


def shows_nothing(judge: Judge) -> bool | None:
    """Whether, by a declaration, a kernel that returns one constant would pass this call.

    It is None if the call's data is the cause, so that it says nothing about the declaration.
    """
    probe = judge.probe
    with np.errstate(all="ignore"):
        if not _passes_a_constant(judge.allowed, probe.reference):
            return False
        standard = Judge(probe.node, probe.inputs, probe.reference)
        if _passes_a_constant(standard.allowed, probe.reference):
            return None
        return any(map(_is_wide, probe.node.outputs, judge.allowed, probe.reference)) or None


def _passes_a_constant(ranges: Sequence[Allowed], reference: Sequence[Array]) -> bool:
    ends = map(_finite_ends, ranges, reference)
    return all(low.max(initial=-np.inf) <= high.min(initial=np.inf) for low, high, _ in ends)


def _is_wide(value: Value, allowed: Allowed, reference: Array) -> bool:
    low, high, right = _finite_ends(allowed, reference)
    zero = np.mean(value.zero_point) if value.quantization else 0
    return not right.size or bool((high - low).max() > _WIDE * np.abs(right - zero).max())


def _finite_ends(allowed: Allowed, reference: Array) -> tuple[Array, Array, Array]:
    """The bounds and the reference's value, wherever that is specified and finite."""
    if reference.dtype.kind == "O":  # Strings can be told apart, and no declaration widens them.
        reference = np.unique(reference, return_inverse=True)[1]
    ends = (reference if end is None else end for end in (allowed.low, allowed.high))
    low, high, right = (
        np.broadcast_to(np.real(array), reference.shape).astype(np.float64)
        for array in (*ends, reference)
    )
    kept = np.isfinite(right) & ~np.isnan(low)
    if allowed.unspecified is not None:
        kept = kept & np.logical_not(allowed.unspecified)
    return low[kept], high[kept], right[kept]
