"""Fourier transforms."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend


@backend.kernel("RFFT2D")
def rfft2d(node: Node) -> Kernel:
    def run(x: Array, lengths: Array) -> Array:
        spectrum = np.fft.rfft2(x.astype(np.float64), lengths.tolist())  # LiteRT works in float64
        return spectrum.astype(node.outputs[0].dtype)

    return run
