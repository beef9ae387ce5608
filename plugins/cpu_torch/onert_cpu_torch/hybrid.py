"""How a hybrid op quantizes its float input to 8 bits on each run."""

import torch
from torch import Tensor

from onert_cpu_torch.fixed_point import round_half_away


def quantize_rows(rows: Tensor, asymmetric: bool) -> tuple[Tensor, Tensor]:
    """Quantize along the last axis: float32 `steps` and `scale` with rows ≈ steps * scale.

    `steps` are the codes minus their zero point, and `scale` keeps the last axis, of length 1.
    """
    low, high = torch.aminmax(torch.nn.functional.pad(rows, (0, 1)), dim=-1, keepdim=True)
    if not asymmetric:
        peak = torch.maximum(-low, high)
        full = torch.full_like(peak, 127)  # `127 / peak` would round the reciprocal first
        peak = torch.where(peak == 0, full, peak)
        return _round(rows * (full / peak)).clamp(-127, 127), peak / full
    exact = torch.where(low == high, 1.0, (high - low).double() / torch.full_like(low, 255))
    below, above = -low / exact, high / exact
    ideal = torch.where(128 + below < 127 + above, below - 128, 127 - above)
    zero_point, scale = round_half_away(ideal).clamp(-128, 127).float(), exact.float()
    codes = (_round(rows * scale.reciprocal()) + zero_point).clamp(-128, 127)
    return codes - zero_point, scale


def _round(real: Tensor) -> Tensor:
    """Round as LiteRT does: by adding 0.5 in float32 in vectors of 8, and exactly in the tail."""
    grouped, rest = real.tensor_split([real.shape[-1] // 8 * 8], dim=-1)
    return torch.cat([(grouped + grouped.sign() / 2).trunc(), round_half_away(rest)], dim=-1)
