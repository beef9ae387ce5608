"""Measure how far results have moved. Drift is reported, but never fails a diff."""

from collections.abc import Sequence

import numpy as np

from onert_core.dtypes import QUANTIZED_KINDS, Array, is_float
from onert_core.ir.graph import Value
from onert_core.judge.compare import equal, identical
from onert_core.verify.distance import Distance, distances
from onert_core.verify.findings import OutputDrift


def range_share(results: Sequence[Array], reference: Sequence[Array]) -> float:
    """The largest distance as a share of the reference's range, and at most 1."""
    shares = [0.0]
    for got, wanted in zip(results, reference, strict=True):
        if got.shape != wanted.shape:
            return 1.0
        if not identical(got, wanted):
            largest = Distance.between(got, wanted).largest
            shares.append(1.0 if largest >= (span := _span(wanted)) else largest / span)
    return max(shares)


def blank_drifts(outputs: Sequence[Value]) -> list[OutputDrift]:
    return [OutputDrift(v.name, "steps" if v.kind in QUANTIZED_KINDS else "") for v in outputs]


def add_output(drift: OutputDrift, sample: int, got: Array, reference: Array) -> None:
    """Update the `drift` of one output of the model with one more sample."""
    drift.size += reference.size
    if got.shape != reference.shape:
        drift.differing += reference.size
        drift.unmeasured += reference.size
        return
    distance = distances(got, reference)
    finite = distance[np.isfinite(distance)]
    drift.largest = max(drift.largest, float(finite.max(initial=0)))
    drift.unmeasured += distance.size - finite.size
    drift.differing += int(np.count_nonzero(~equal(got, reference)))
    scores = is_float(got.dtype) or bool(drift.unit)
    if scores and got.ndim and 1 < got.size == got.shape[-1]:
        drift.classifies = True
        classes = {"reference": int(reference.argmax()), "got": int(got.argmax())}
        if classes["got"] != classes["reference"]:
            drift.top_class_changes.append({"sample": sample, **classes})


def _span(array: Array) -> float:
    if not (is_float(array.dtype) or array.dtype.kind in "iuc"):
        return 0.0
    numbers = np.abs(array) if array.dtype.kind == "c" else array
    if not (finite := np.isfinite(array)).all():
        numbers = numbers[finite]
    if not numbers.size:
        return 0.0
    low, high = float(numbers.min()), float(numbers.max())
    return high - low or abs(high)
