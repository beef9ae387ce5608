"""A diff as one HTML page."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from onert_core.judge.fault import Fault
from onert_core.report import diff_wording
from onert_core.report.html import render
from onert_core.util.names import short_names
from onert_core.verify.findings import DiffReport, OpFinding

_WIDTH, _HEIGHT, _LEFT, _TOP = 1040, 190, 48, 10
_LEAST_Y, _ZERO_Y = 140, 164
_MOST_DECADES = 9
_RIGHT_COLOUR, _SOME_WRONG_COLOUR, _WRONG_COLOUR = (232, 236, 241), (240, 150, 150), (196, 34, 47)


@dataclass(frozen=True)
class Plot:
    """Errors on a logarithmic axis, with a level of its own for zero, in SVG coordinates."""

    levels: list[tuple[float, str]]
    ticks: list[tuple[float, str]]
    dots: list[tuple[float, float, OpFinding]]
    line: list[tuple[float, float]]
    width: int = _WIDTH
    height: int = _HEIGHT
    left: int = _LEFT


def diff_page(report: DiffReport) -> str:
    title = Path(report.model).name
    helpers = {"plot": _plot, "picture": _picture, "wording": diff_wording}
    ops = [*report.reference_faults, *(op for b in report.backends.values() for op in b.ops)]
    names = short_names(op.name for op in ops)
    return render("diff.html", report=report, names=names, title=title, **helpers)


def _plot(ops: Sequence[OpFinding]) -> Plot:
    errors = [error for op in ops for error in (op.isolated, op.accumulated) if error]
    decades = min(max(math.ceil(-math.log10(min(errors, default=1))), 2), _MOST_DECADES)

    def x(position: int) -> float:
        return round(_LEFT + (position + 0.5) / len(ops) * (_WIDTH - _LEFT), 1)

    def y(error: float) -> float:
        if not error:
            return _ZERO_Y
        return round(_TOP + min(-math.log10(error) / decades, 1) * (_LEAST_Y - _TOP), 1)

    placed = [(x(position), op) for position, op in enumerate(ops)]
    powers = [10.0**-decade for decade in range(decades + 1)]
    return Plot(
        levels=[(y(error), f"{error:g}") for error in (*powers, 0)],
        ticks=[(at, op.label) for at, op in placed[:: math.ceil(len(ops) / 20)]],
        dots=[(at, y(op.isolated), op) for at, op in placed if op.isolated is not None],
        line=[(at, y(op.accumulated)) for at, op in placed if op.accumulated is not None],
    )


def _picture(fault: Fault) -> str:
    """The fault's picture as a data URL."""
    palette = np.vstack([_RIGHT_COLOUR, np.linspace(_SOME_WRONG_COLOUR, _WRONG_COLOUR, 9)])
    levels = np.array([list(map(int, row)) for row in fault.picture])
    file = io.BytesIO()
    Image.fromarray(palette.astype(np.uint8)[levels]).save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
