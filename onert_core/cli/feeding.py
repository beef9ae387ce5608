"""Get a command's inputs from its options, and print where they came from."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from onert_core.cli.input_options import InputOptions
from onert_core.inputs import Loaded, Preparation, load_inputs, random_inputs
from onert_core.inputs.sources import list_files, parse_source, position_of, unknown_input
from onert_core.ir.graph import Model, Value
from onert_core.runtime.feeds import label, shape_fits
from onert_core.runtime.runner import entry_point
from onert_core.util.errors import ConfigError, InputError, ModelError
from onert_core.util.wording import printable

_MOST_RANDOM_VALUES = 1 << 28


class ModelInputs:
    """A model's inputs, as the options choose them."""

    def __init__(self, model: Model, options: InputOptions) -> None:
        self.model, self.options = model, options
        self.graph, self.values, self.outputs = entry_point(model, options.signature)

    @property
    def has_folder(self) -> bool:
        given = (parse_source(self.values, source) for source in self.options.inputs or ())
        return any(item.path.is_dir() for item in given)

    def shaped_values(self) -> list[Value]:
        """The inputs, with the shapes that `--shape` gives."""
        values = list(self.values)
        for text in self.options.shape or ():
            position, shape = _parse_shape(values, text)
            values[position] = replace(values[position], shape=shape)
        return values

    def files(self) -> list[Path]:
        return [file.path for file in list_files(self.values, self.options.inputs or ())]

    def load(self, how: Preparation, count: int = 1) -> Loaded:
        """Read the files or, if none was given, draw `count` random inputs."""
        if self.options.inputs:
            metadata = self.model.metadata_of(self.graph.inputs)
            loaded = load_inputs(self.values, self.options.inputs, how, metadata)
            print(*map(printable, loaded.notes), sep="\n")
            return loaded
        values = self.shaped_values()
        print(f"inputs: seeded random (--seed {self.options.seed}); give your own with -i FILE")
        seeds = range(self.options.seed, self.options.seed + count)
        runs = [random_inputs(values, seed, self.graph) for seed in seeds]
        return Loaded(runs, [f"seed {seed}" for seed in seeds])

    def print_signature(self) -> None:
        """Say which signature runs, if the model has others."""
        signatures = self.model.signatures
        of_main = (name for name, entry in signatures.items() if entry.graph is self.model.main)
        taken = self.options.signature or next(of_main, None)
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
            if self.options.inputs or not free:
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
