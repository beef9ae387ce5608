"""Fourier transforms and mel filters. ONNX holds a complex number as a last axis of length 2."""

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops.matmul import dense
from onert_core.formats.onnx.symbol import Symbol, stack
from onert_core.ir.graph import Value
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import require
from onert_core.util.errors import Unsupported

_LONGEST_BY_MATRIX = 8192


def _real_transform(x: Symbol) -> tuple[Symbol, Symbol]:
    """The real and imaginary parts of the one-sided spectrum of the last axis."""
    length = x.shape[-1]
    if x.kind == "float32" and length & (length - 1) == 0:
        spectrum = x.body.op("RFFT2D", x.unsqueeze(-2), [1, length]).squeeze(-2)
        return spectrum.apply("REAL"), spectrum.apply("IMAG")
    if length > _LONGEST_BY_MATRIX:
        raise Unsupported(
            f"a Fourier transform of more than {_LONGEST_BY_MATRIX} points is supported only in "
            "float32 and for a power of two."
        )
    turns = np.outer(np.arange(length // 2 + 1), np.arange(length)) % length
    roots = np.exp(-2j * np.pi * np.arange(length) / length).round(16)
    return dense(x, x.like(roots.real[turns])), dense(x, x.like(roots.imag[turns]))


def _both_sides(real: Symbol, imaginary: Symbol, length: int) -> tuple[Symbol, Symbol]:
    """The negative frequencies of a real signal mirror the positive ones."""
    bins = np.arange(length)
    mirrored = np.minimum(bins, length - bins)
    return real.take(mirrored, -1), imaginary.take(mirrored, -1) * np.where(bins == mirrored, 1, -1)


def _transform(real: Symbol, imaginary: Symbol | None, one_sided: bool) -> tuple[Symbol, Symbol]:
    require(not (imaginary and one_sided), "a one-sided transform needs a real input")
    if one_sided:
        return _real_transform(real)
    a, b = _both_sides(*_real_transform(real), real.shape[-1])
    if imaginary is None:
        return a, b
    c, d = _both_sides(*_real_transform(imaginary), real.shape[-1])
    return a - d, b + c


def _split(x: Symbol) -> tuple[Symbol, Symbol | None]:
    require(x.rank > 1 and x.shape[-1] in (1, 2), f"the last axis of {x!r} must be 1 or 2 long")
    real, *imaginary = (x.part(-1, i, i + 1).squeeze(-1) for i in range(x.shape[-1]))
    return real, next(iter(imaginary), None)


def _with_length(x: Symbol, length: int) -> Symbol:
    """Cut the last axis, or extend it with zeros."""
    edges = [*[(0, 0)] * (x.rank - 1), (0, max(length - x.shape[-1], 0))]
    return x.part(-1, 0, length).pad(edges)


@converts("DFT", in_float32=True)
def dft(
    node: OnnxNode, x: Symbol, size: Symbol | None = None, axis: Symbol | None = None
) -> Symbol:
    along = x.axis(axis.number() if axis else node.get("axis", -2))
    require(along < x.rank - 1, "its axis is the one that holds the real and imaginary parts")
    to_real = node["inverse"] and node["onesided"]
    length = size.number() if size else 2 * (x.shape[along] - 1) if to_real else x.shape[along]
    require(length > 0, f"its length is {length}, but must be positive")
    kept = length // 2 + 1 if to_real else length
    real, imaginary = (part and _with_length(part.moveaxis(along, -1), kept) for part in _split(x))
    assert real is not None
    if not node["inverse"]:
        return stack(_transform(real, imaginary, node["onesided"]), -1).moveaxis(-2, along)
    if to_real:
        real, imaginary = _both_sides(real, imaginary or real * 0, length)
    # The inverse is the conjugate of the transform of the conjugate.
    real, imaginary = _transform(real, imaginary and -imaginary, False)
    return (stack([real] if to_real else [real, -imaginary], -1) / length).moveaxis(-2, along)


@converts("STFT", in_float32=True)
def stft(
    node: OnnxNode,
    x: Symbol,
    step: Symbol,
    window: Symbol | None = None,
    size: Symbol | None = None,
) -> Symbol:
    x = x.unsqueeze(2) if x.rank == 2 else x  # PyTorch exports a real signal without this axis.
    require(x.rank == 3, f"the signal is {x!r}, but must have rank 3")
    length = size.number() if size else window.size if window else x.shape[1]
    require(
        0 < length <= x.shape[1] and step.number() > 0,
        f"frames of length {length}, {step.number()} apart, do not fit in {x!r}",
    )
    starts = np.arange(0, x.shape[1] - length + 1, step.number())
    within_limits(Value.of(x.kind, (x.shape[0], starts.size, length)))
    frames = x.take(starts[:, None] + np.arange(length), 1)
    frames = frames * window.reshape((length, 1)) if window else frames
    return stack(_transform(*_split(frames), node["onesided"]), -1)


@converts("MelWeightMatrix")
def mel_weights(node: OnnxNode, *numbers: Symbol) -> Symbol:
    """Triangles whose corners are whole bins, evenly spaced in mels."""
    count, length, rate, lowest, highest = (each.number() for each in numbers)
    require(min(count, length, rate) > 0, "its sizes and its sample rate must be positive")
    within_limits(Value.of("float64", (length // 2 + 1, count)))
    low, high = np.log1p(np.array([lowest, highest]) / 700)
    hertz = 700 * np.expm1(low + np.arange(count + 2) * (high - low) / (count + 2))
    corners, bins = (length + 1) * hertz // rate, np.arange(length // 2 + 1)[:, None]
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    rising = (bins - left) / np.maximum(peak - left, 1)
    falling = (right - bins) / np.maximum(right - peak, 1)
    weights = np.select([bins < peak, bins > peak], [rising, falling], 1).clip(0)
    return node.body.constant(weights, node.kinds[0])
