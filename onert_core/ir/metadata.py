"""What a model's author says about preparing its inputs."""

from typing import NamedTuple


class InputMetadata(NamedTuple):
    """The facts about one input. A field is empty or zero where the model does not give it."""

    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    """A pixel from 0 to 255 becomes (pixel - mean) / std: one number, or one per channel."""
    sample_rate: int = 0
    """The sample rate of sound, in Hz."""
    channels: int = 0
    """The number of sound channels, whose samples are interleaved."""
    channels_first: bool = False
    """Whether to take a picture's channels first, where the input's shape allows both layouts."""
