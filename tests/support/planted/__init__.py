"""Backends with one bug each, as the measure of the case generator, and some that are legal."""

from support.planted import behaviour, options, quantization, shapes, tails, values
from support.planted.legal import LEGAL

_KINDS = (shapes, tails, options, quantization, values, behaviour)
BUGS = [bug for kind in _KINDS for bug in kind.BUGS]

__all__ = ["BUGS", "LEGAL"]
