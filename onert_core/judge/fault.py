"""Summarise a wrong result as plain data that a report can show."""

from dataclasses import dataclass

import numpy as np

from onert_core.dtypes import Array, is_float
from onert_core.ir.graph import Value
from onert_core.judge.compare import Comparison
from onert_core.judge.judgement import Judgement, show
from onert_core.judge.patterns import channel_multipliers, find_patterns, wrong_positions
from onert_core.judge.real import RealProbe, integer_bias

_SHOWN_ELEMENTS = 8
_LISTED_CHANNELS = 4096
_PICTURE_CELLS = 48, 256


@dataclass(frozen=True)
class WrongElement:
    """Values are text, since JSON holds neither NaN nor every 64-bit integer."""

    at: list[int]
    got: str
    reference: str
    allowed: str
    inputs: str
    """What the op was given at that place."""


@dataclass(frozen=True)
class Fault:
    output: int
    """Which of the op's results this is."""
    shape: list[int]
    wrong: int
    """How many of its elements are wrong."""
    channels: list[int]
    """The positions along the last axis that have a wrong element."""
    patterns: list[str]
    elements: list[WrongElement]
    """A few wrong elements, spread over the result."""
    picture: list[str]
    """A map in digits, with a column for each channel. 0 means none is wrong, and 9 means all."""


def describe_fault(probe: RealProbe, judgement: Judgement) -> Fault | None:
    """The details of a `wrong` verdict; None if the result is only wrong as a whole."""
    if not any(found.wrong.any() for found in judgement.comparisons):
        return None
    found = judgement.comparisons[judgement.worst_result]
    places = np.flatnonzero(found.wrong)
    shown = np.unique(places[np.linspace(0, len(places) - 1, _SHOWN_ELEMENTS).astype(int)])
    return Fault(
        output=judgement.worst_result,
        shape=list(found.got.shape),
        wrong=len(places),
        channels=wrong_positions(np.atleast_1d(found.wrong), -1)[:_LISTED_CHANNELS].tolist(),
        patterns=find_patterns(probe, found),
        elements=[_element(probe, found, int(place)) for place in shown],
        picture=_picture(np.atleast_1d(found.wrong)),
    )


def _element(probe: RealProbe, found: Comparison, place: int) -> WrongElement:
    at = tuple(map(int, np.unravel_index(place, found.got.shape)))
    low, high = show(found.low[at]), show(found.high[at])
    allowed = low if low == high else f"{low} to {high}"
    got, reference = show(found.got[at]), show(found.reference[at])
    return WrongElement(list(at), got, reference, allowed, _inputs_at(probe, found, at))


def _inputs_at(probe: RealProbe, found: Comparison, at: tuple[int, ...]) -> str:
    node = probe.node
    if (multipliers := channel_multipliers(probe, found)) is not None:
        bias = integer_bias(node)
        added = "" if bias is None else f", bias {probe.inputs[bias].flat[at[-1]]}"
        return f"multiplier {multipliers[at[-1]]:.3g}{added}"
    pairs = zip(node.inputs, probe.inputs, strict=True)
    elementwise = node.options.weights_operand is None
    shown = [_input_at(v, array, found, at if elementwise else None) for v, array in pairs if v]
    return "; ".join(shown[:6])


def _input_at(value: Value, array: Array, found: Comparison, at: tuple[int, ...] | None) -> str:
    """The element at the same place if there is one, or else a summary of the operand."""
    trailing = found.got.shape[max(found.got.ndim - array.ndim, 0) :]
    fits = len(trailing) == array.ndim and all(
        extent in (1, other) for extent, other in zip(array.shape, trailing, strict=True)
    )
    if fits and at is not None:
        return show(np.broadcast_to(array, found.got.shape)[at])
    if array.size <= 6:
        return f"[{', '.join(map(show, array.flat))}]"
    if is_float(array.dtype) or array.dtype.kind in "iu":
        return f"{value!r} in {show(array.min())} to {show(array.max())}"
    return repr(value)


def _picture(wrong: Array) -> list[str]:
    share = wrong.reshape(-1, wrong.shape[-1]).astype(np.float32)
    for axis, most in enumerate(_PICTURE_CELLS):
        extent = share.shape[axis]
        edges = np.linspace(0, extent, min(extent, most) + 1).astype(int)
        sizes = np.expand_dims(np.diff(edges), 1 - axis)
        share = np.add.reduceat(share, edges[:-1], axis) / sizes
    return ["".join(map(str, row)) for row in np.ceil(share * 9).clip(0, 9).astype(int)]
