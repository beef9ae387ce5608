"""A sound file as a model's input."""

from pathlib import Path

import numpy as np

from onert_core.dtypes import Array
from onert_core.inputs.preparation import Preparation, encode
from onert_core.ir.graph import Value
from onert_core.util.errors import InputError
from onert_core.util.files import reading


def load_sound(path: Path, value: Value, preparation: Preparation, notes: list[str]) -> Array:
    pattern = value.shape_signature or value.shape
    if sum(extent != 1 for extent in value.shape) > 1 or not pattern:
        raise InputError(
            f"a waveform cannot fill {value!r}: the model seems to want features such as a "
            "spectrogram. Compute those and give them as .npy."
        )
    with reading(path, "sound"):
        import soundfile

        frames, rate = soundfile.read(path, always_2d=True)
    if not frames.size:
        raise InputError("it holds no samples.")
    notes.append(f"{len(frames):,} samples at {rate:,} Hz")
    if frames.shape[1] > 1:
        notes.append(f"{frames.shape[1]} channels mixed into one")
    samples = frames.mean(axis=1)
    if preparation.sample_rate not in (None, rate):
        samples = _resampled(samples, round(len(samples) * (preparation.sample_rate or 0) / rate))
        notes.append(f"resampled to {preparation.sample_rate:,} Hz")

    if value.size == 1 and -1 in pattern:
        axis = len(pattern) - 1 - pattern[::-1].index(-1)
        shape = tuple(len(samples) if i == axis else 1 for i in range(value.rank))
    else:
        shape, missing = value.shape, value.size - len(samples)
        if missing:
            notes.append(f"{'padded with silence' if missing > 0 else 'cut'} to {value.size:,}")
        samples = np.pad(samples, (0, max(missing, 0)))[: value.size]

    if value.kind == "int16":
        notes.append("taken as 16-bit PCM")
        return (
            np.clip(np.round(samples * 2**15), -(2**15), 2**15 - 1).astype(np.int16).reshape(shape)
        )
    notes.append("scaled from -1 to 1")
    return encode(samples.reshape(shape), value, notes)


def _resampled(samples: Array, length: int) -> Array:
    """Through the spectrum, which drops the frequencies that would alias."""
    return np.fft.irfft(np.fft.rfft(samples), max(length, 2)) * (length / len(samples))
