"""A sound file as a model's input."""

from pathlib import Path

import numpy as np

from onert_core.dtypes import Array
from onert_core.inputs.preparation import Preparation, encode
from onert_core.ir.graph import Value
from onert_core.ir.metadata import InputMetadata
from onert_core.util.errors import InputError
from onert_core.util.files import reading

_MOST_UPSAMPLING = 256


def load_sound(
    path: Path, value: Value, preparation: Preparation, metadata: InputMetadata, notes: list[str]
) -> Array:
    time_axis = _time_axis(value)
    with reading(path, "sound"):
        import soundfile

        frames, rate = soundfile.read(path, always_2d=True)
    notes.append(f"{len(frames):,} samples at {rate:,} Hz")
    frames = _mixed(frames, metadata.channels or 1, notes)
    wanted = preparation.sample_rate or metadata.sample_rate or rate
    if wanted != rate:
        frames = _resampled(frames, rate, wanted)
        origin = "as asked" if preparation.sample_rate else "from the model's metadata"
        notes.append(f"resampled to {wanted:,} Hz ({origin})")
    if not frames.size:
        raise InputError("it holds no samples.")

    samples, shape = frames.ravel(), list(value.shape)
    if (value.shape_signature or value.shape)[time_axis] == -1:
        shape[time_axis] = len(samples)
    elif missing := value.size - len(samples):
        notes.append(f"{'padded with silence' if missing > 0 else 'cut'} to {value.size:,}")
        samples = np.pad(samples, (0, max(missing, 0)))[: value.size]

    if value.kind == "int16":
        notes.append("taken as 16-bit PCM")
        pcm = np.clip(np.round(samples * 2**15), -(2**15), 2**15 - 1)
        return pcm.astype(np.int16).reshape(shape)
    notes.append("scaled from -1 to 1")
    return encode(samples.reshape(shape), value, notes)


def _time_axis(value: Value) -> int:
    """The one axis that is longer than 1. If there is none, the last axis of free size."""
    long_axes = [axis for axis, extent in enumerate(value.shape) if extent != 1]
    if len(long_axes) > 1 or not value.rank:
        raise InputError(
            f"a waveform cannot fill {value!r}: the model seems to want features such as a "
            "spectrogram. Compute those and give them as .npy."
        )
    free_axes = [axis for axis, extent in enumerate(value.shape_signature or ()) if extent == -1]
    return (long_axes or free_axes or [0])[-1]


def _mixed(frames: Array, channels: int, notes: list[str]) -> Array:
    """The sound with this many channels, as [samples, channels]."""
    if frames.shape[1] == channels:
        return frames
    if frames.shape[1] > 1:
        notes.append(f"{frames.shape[1]} channels mixed into one")
    if channels > 1:
        notes.append(f"copied to {channels} channels")
    return frames.mean(axis=1, keepdims=True).repeat(channels, axis=1)


def _resampled(frames: Array, rate: int, wanted: int) -> Array:
    import soxr

    if wanted > rate * _MOST_UPSAMPLING:  # the result could fill the memory
        raise InputError(
            f"its rate of {rate:,} Hz is too low to resample to {wanted:,} Hz. "
            "Check the file, or set --sample-rate."
        )
    return soxr.resample(frames, rate, wanted)
