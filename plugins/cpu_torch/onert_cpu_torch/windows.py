"""TFLite's padding, which unlike torch's may be one pixel longer at the end."""

import math
from collections.abc import Sequence

from onert_core import Decline, Value

_MOST_PADDED_CELLS = 2**28


def margins(image: Value, places: Value, spans: Sequence[int], strides: Sequence[int]) -> list[int]:
    """What `torch.nn.functional.pad` must add for windows of `spans` to cover `image` exactly.

    There is one window for each pixel of `places`. A negative margin crops pixels that none reads.
    """
    sides: list[int] = []
    covered = [
        (n - 1) * s + span for n, s, span in zip(places.shape[1:-1], strides, spans, strict=True)
    ]
    if math.prod(covered) > _MOST_PADDED_CELLS:
        raise Decline(f"the padded image would have the size {covered}")
    for extent, needed in zip(image.shape[1:-1], covered, strict=True):
        before = max(needed - extent, 0) // 2
        sides[:0] = before, needed - extent - before
    return sides
