"""Get a command's inputs from its options, and print where they came from."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from onert_core.inputs import Loaded, Preparation, load_inputs, random_inputs
from onert_core.inputs.preparation import PIXEL_SCALINGS, Pixels, Resize
from onert_core.inputs.sources import list_files, parse_source, position_of, unknown_input
from onert_core.ir.graph import Model, Value
from onert_core.runtime.feeds import label, shape_fits
from onert_core.runtime.runner import entry_point
from onert_core.util.errors import ConfigError, InputError, ModelError
from onert_core.util.wording import printable

_MOST_RANDOM_VALUES = 1 << 28


def preparation(
    resize: Resize,
    pixels: Pixels | None,
    mean: str | None,
    std: str | None,
    quantize: bool,
    sample_rate: int | None,
) -> Preparation:
    """Combine the options that say how files become inputs."""
    means, stds = _numbers("--mean", mean), _numbers("--std", std)
    if pixels and (means or stds):
        raise ConfigError("--pixels stands for a --mean and a --std. Give one or the other.")
    if pixels:
        means, stds, _ = PIXEL_SCALINGS[pixels]
    return Preparation(resize, means, stds, quantize, sample_rate)


@dataclass(frozen=True)
class InputOptions:
    """A model, and the options that choose its inputs."""

    model: Model
    signature: str | None
    sources: Sequence[str] | None
    shapes: Sequence[str] | None
    seed: int

    def __post_init__(self) -> None:
        if self.sources and self.shapes:
            raise ConfigError("--shape is for random inputs, so it cannot go with -i.")

    @property
    def values(self) -> list[Value]:
        return entry_point(self.model, self.signature)[1]

    @property
    def has_folder(self) -> bool:
        given = (parse_source(self.values, source) for source in self.sources or ())
        return any(item.path.is_dir() for item in given)

    def shaped_values(self) -> list[Value]:
        """The inputs, with the shapes that `--shape` gives."""
        values = self.values
        for text in self.shapes or ():
            position, shape = _parse_shape(values, text)
            values[position] = replace(values[position], shape=shape)
        return values

    def files(self) -> list[Path]:
        return [file.path for file in list_files(self.values, self.sources or ())]

    def load(self, how: Preparation, count: int = 1) -> Loaded:
        """Read the files or, if none was given, draw `count` random inputs."""
        graph, values, _ = entry_point(self.model, self.signature)
        if self.sources:
            loaded = load_inputs(values, self.sources, how, self.model.metadata_of(graph.inputs))
            print(*map(printable, loaded.notes), sep="\n")
            return loaded
        values = self.shaped_values()
        print(f"inputs: seeded random (--seed {self.seed}); give your own with -i FILE")
        seeds = range(self.seed, self.seed + count)
        runs = [random_inputs(values, seed, graph) for seed in seeds]
        return Loaded(runs, [f"seed {seed}" for seed in seeds])

    def print_signature(self) -> None:
        """Say which signature runs, if the model has others."""
        signatures = self.model.signatures
        of_main = (name for name, entry in signatures.items() if entry.graph is self.model.main)
        taken = self.signature or next(of_main, None)
        if others := ", ".join(name for name in signatures if name != taken):
            shown = taken or "none (the main graph)"
            print(printable(f"signature: {shown}; --signature NAME runs another: {others}"))

    @contextmanager
    def advising_on_shapes(self) -> Iterator[None]:
        """If a resizable model fails on random inputs, add how to give them a shape."""
        try:
            yield
        except (InputError, ModelError) as error:
            free = [
                f"{label(value, position)} allows {list(value.shape_signature)}"
                for position, value in enumerate(self.values)
                if value.shape_signature
            ]
            if self.sources or not free:
                raise
            raise InputError(
                f"{error}\nThe random inputs may have a shape that the model cannot use: "
                f"{'; '.join(free)}, where -1 is any size. "
                "Give a shape with --shape [NAME=]N,N,... or an input with -i FILE."
            ) from None


def _parse_shape(values: Sequence[Value], text: str) -> tuple[int, tuple[int, ...]]:
    """Read `[NAME=]1,224,224,3`. The name is needed only if several inputs are resizable."""
    name, _, sizes = text.rpartition("=")
    parts = re.split(r"\s*[,x]\s*", sizes.strip("[]() ,"))
    if not all(re.fullmatch("[0-9]{1,10}", part) for part in parts):
        raise ConfigError(f'--shape takes whole numbers, as in 1,224,224,3, not "{sizes}".')
    shape = tuple(map(int, parts))
    resizable = [position for position, value in enumerate(values) if value.shape_signature]
    if not name and (len(resizable) > 1 or not values):
        raise ConfigError(f"say which input --shape is for, as in --shape NAME={sizes}.")
    position = position_of(values, name) if name else (resizable or [0])[0]
    if position is None:
        raise unknown_input(values, name)
    value = values[position]
    if not shape_fits(value, shape):
        raise InputError(
            f"--shape {sizes} does not fit {label(value, position)}, which is "
            f"{list(value.shape_signature or value.shape)}. Only axes marked -1 may vary."
        )
    if math.prod(shape) > _MOST_RANDOM_VALUES:
        raise InputError(f"--shape {sizes} has over {_MOST_RANDOM_VALUES:,} values. Use fewer.")
    return position, shape


def _numbers(flag: str, text: str | None) -> Sequence[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise ConfigError(
            f'{flag} takes numbers, as in 127.5 or 124,116,104, not "{text}".'
        ) from None
