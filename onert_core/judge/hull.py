"""Combine several allowed ranges of one result."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed
from onert_core.dtypes import Array, is_float
from onert_core.judge.compare import identical


def hull(ranges: Sequence[tuple[Allowed, Array]]) -> Allowed:
    """The least range that holds all of these. Each comes with the reference's result for it."""
    first, reference = ranges[0]
    masks = [allowed.unspecified for allowed, _ in ranges if allowed.unspecified is not None]
    if all(allowed.low is None and identical(own, reference) for allowed, own in ranges):
        return Allowed(unspecified=_either(masks))
    lows = [own if allowed.low is None else allowed.low for allowed, own in ranges]
    highs = [own if allowed.high is None else allowed.high for allowed, own in ranges]
    if is_float(reference.dtype) or reference.dtype.kind == "c":
        # No interval holds both NaN and a number.
        masks += [np.isnan(low) != np.isnan(lows[0]) for low in lows[1:]]
    low = reduce(lambda a, b: by_parts(np.fmin, a, b), lows)
    high = reduce(lambda a, b: by_parts(np.fmax, a, b), highs)
    return Allowed(low, high, _either(masks), first.real)


def by_parts(function: Callable[..., Array], *arrays: Any) -> Array:
    """Apply an elementwise function. Complex arrays have it applied to each part."""
    if not np.iscomplexobj(arrays[0]):
        return np.asarray(function(*map(np.asarray, arrays)))
    real = function(*(np.asarray(array.real) for array in arrays))
    result = np.array(real, np.result_type(*arrays))
    result.imag = function(*(np.asarray(array.imag) for array in arrays))
    return result


def _either(masks: Sequence[Any]) -> Any:
    return reduce(np.logical_or, masks) if masks else None
