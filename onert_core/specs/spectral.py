"""Fourier transforms."""

from collections.abc import Sequence

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe, around
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Value
from onert_core.spec.op import Example, Op, known, require
from onert_core.specs import builtin


class _FftBound(Contract):
    """Each stage of the transform rounds values that can be as large as the sum of |x|."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        signal, (height, width) = probe.real_inputs
        (value,), (real,) = probe.node.outputs, probe.real()
        total = np.abs(signal[..., :height, :width]).sum((-2, -1), keepdims=True)
        stages = 2 + np.log2(height) + np.log2(width)
        error = stages * probe.working(value.dtype).epsilon * (total + np.abs(real))
        may_overflow = ~(total * stages < probe.working(value.dtype).max)
        return [around(probe.node, value, real, error, may_overflow)]


@builtin("RFFT2D")
class Rfft2d(Op):
    """The Fourier transform of the last two axes, cropped or padded with zeros to `fft_length`.

    The last axis keeps only the frequencies that are not negative.
    """

    signatures = ("f32 i32 -> c64",)
    accuracy = _FftBound()

    def infer(self, x: Value, fft_length: Value) -> list[Shape]:
        require(x.rank >= 2, f"x is {x!r}, but needs at least two axes")
        require(fft_length.shape == (2,), f"fft_length is {fft_length!r}, but must hold two values")
        height, width = known(fft_length).tolist()
        require(
            all(length > 0 and length.bit_count() == 1 for length in (height, width)),
            f"fft_length is {[height, width]}, but each must be a power of two",
        )
        return [(*x.shape[:-2], height, width // 2 + 1)]

    @classmethod
    def example(cls, draw: Draw, x: str, fft_length: str) -> Example:
        lengths = [2 ** draw.integer(0, 4), 2 ** draw.integer(1, 6)]
        plane = lengths if draw.boolean() else [draw.extent(17), draw.extent()]
        shape = (*draw.shape(0, 2, empty=False, most=6), *plane)
        return cls(), [draw.tensor(x, shape, special=False), draw.parameter(lengths)]
