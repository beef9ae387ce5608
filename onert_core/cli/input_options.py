"""The groups of options with which commands choose a model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import typer

from onert_core.cli import common
from onert_core.cli.common import option
from onert_core.inputs.preparation import PIXEL_SCALINGS, Pixels, Preparation, Resize
from onert_core.util.errors import ConfigError


@dataclass(frozen=True)
class InputOptions:
    """Which inputs to use."""

    inputs: Annotated[
        list[str] | None,
        option(
            "-i",
            "--input",
            metavar="[NAME=]PATH",
            help="A .npy, .npz, raw, HDF5, picture or sound file, or a folder of them. "
            "Without it, inputs are seeded random.",
        ),
    ] = None
    signature: common.SignatureName = None
    seed: common.Seed = 0
    shape: common.Shapes = None

    def __post_init__(self) -> None:
        if self.inputs and self.shape:
            raise ConfigError("--shape is for random inputs, so it cannot go with -i.")


@dataclass(frozen=True)
class SampleOptions(InputOptions):
    """The same, for a command that can take several random inputs."""

    samples: Annotated[
        int | None, option("--samples", min=1, metavar="N", help="The number of random inputs.")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.inputs and self.samples:
            raise ConfigError("--samples counts random inputs, so it cannot go with -i.")


@dataclass(frozen=True)
class FileOptions:
    """How pictures, sound and arrays become inputs."""

    resize: Annotated[Resize, typer.Option("--resize", help="How a picture is resized.")] = (
        "stretch"
    )
    pixels: Annotated[
        Pixels | None,
        option("--pixels", help="Scale pixels: 0 to 1, -1 to 1, 0 to 255, or as for ImageNet."),
    ] = None
    mean: Annotated[
        str | None, option("--mean", metavar="M[,M,M]", help="Pixels become (pixel - mean) / std.")
    ] = None
    std: Annotated[str | None, option("--std", metavar="S[,S,S]", help="See --mean.")] = None
    quantize: Annotated[
        bool, option("--quantize", help="Quantize float arrays for quantized inputs.")
    ] = False
    sample_rate: Annotated[
        int | None,
        option(
            "--sample-rate", metavar="HZ", min=1, max=10**6, help="Resample sound to this rate."
        ),
    ] = None

    def preparation(self, *, guess_scaling: bool = False) -> Preparation:
        mean, std = _numbers("--mean", self.mean), _numbers("--std", self.std)
        if self.pixels and (mean or std):
            raise ConfigError("--pixels stands for a --mean and a --std. Give one or the other.")
        if self.pixels:
            mean, std, _ = PIXEL_SCALINGS[self.pixels]
        return Preparation(self.resize, mean, std, self.quantize, self.sample_rate, guess_scaling)


def _numbers(flag: str, text: str | None) -> Sequence[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise ConfigError(
            f'{flag} takes numbers, as in 127.5 or 124,116,104, not "{text}".'
        ) from None
