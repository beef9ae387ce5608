"""A comparison of two models as one HTML page."""

import math
from pathlib import Path

from onert_core.report.compare_terminal import float_summary, matching_summary
from onert_core.report.html import render
from onert_core.util.names import short_names
from onert_core.verify.compare.findings import CompareReport

_DETAILED_LAYERS = 6
_LEAST_EXPONENT = -8


def compare_page(report: CompareReport) -> str:
    errors = [e for layer in report.layers for e in (layer.local, layer.accumulated, layer.effect)]
    exponents = [max(math.log10(error), _LEAST_EXPONENT) for error in errors if error]
    low, high = math.floor(min(exponents, default=-1)), math.floor(max(exponents, default=-1)) + 1

    def height(error: float) -> float:
        """Where an error lies on the logarithmic axis, from 0 to 1."""
        return max(0.0, (math.log10(error) - low) / (high - low)) if error else 0.0

    return render(
        "compare.html",
        report=report,
        a=Path(report.model_a).name,
        b=Path(report.model_b).name,
        names=short_names([*(x.name for x in report.layers), *(x.name for x in report.unmatched)]),
        worst=report.most_harmful(_DETAILED_LAYERS),
        matching=matching_summary(report),
        floats=report.float_layers and float_summary(report.float_layers),
        levels=[10.0**exponent for exponent in range(low, high + 1)],
        height=height,
        log1p=math.log1p,
    )
