"""Fourier transforms."""

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel, kernel


@kernel("RFFT2D")
def rfft2d(node: Node) -> TorchKernel:
    def run(x: Tensor, lengths: Tensor) -> Tensor:
        if not x.numel():  # torch's FFT refuses an empty tensor
            return torch.zeros(node.outputs[0].shape, dtype=torch.complex64)
        # In float32, weak frequencies would carry the rounding errors of strong ones.
        return torch.fft.rfft2(x.double(), lengths.tolist()).to(torch.complex64).contiguous()

    return run
