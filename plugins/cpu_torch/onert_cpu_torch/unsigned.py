"""Torch has almost no kernels for uint16, uint32 and uint64, so we use those of signed types."""

from collections.abc import Callable

import torch
from torch import Tensor

_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


def signed(x: Tensor) -> Tensor:
    """The same bits, in a type that torch computes with."""
    return x.view(_SIGNED[x.dtype]) if x.dtype in _SIGNED else x


def ordered(x: Tensor) -> Tensor:
    """Numbers that torch can compare, in the same order as `x`."""
    return signed(x) ^ torch.iinfo(_SIGNED[x.dtype]).min if x.dtype in _SIGNED else x


def on_bits(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Run `function` on signed views. Its bits must not depend on whether operands are signed."""

    def run(*operands: Tensor) -> Tensor:
        result, dtype = function(*map(signed, operands)), operands[-1].dtype
        return result.view(dtype) if dtype in _SIGNED else result

    return run
