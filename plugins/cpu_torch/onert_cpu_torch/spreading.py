"""One function for padding, dilating and cropping."""

from collections.abc import Sequence

import torch
from torch import Tensor


def spread(
    x: Tensor, filler: Tensor, shape: Sequence[int], starts: Sequence[int], steps: Sequence[int]
) -> Tensor:
    """Axis by axis, put element i at `start + i * step` among copies of `filler`."""
    for axis, (extent, start, step) in enumerate(zip(shape, starts, steps, strict=True)):
        if (extent, start, step) == (x.shape[axis], 0, 1):
            continue
        places = start + step * torch.arange(x.shape[axis])
        kept = ((places >= 0) & (places < extent)).nonzero().flatten()
        filled = filler.reshape(()).expand(*x.shape[:axis], extent, *x.shape[axis + 1 :])
        x = filled.index_copy(axis, places[kept], x.index_select(axis, kept))
    return x
