"""The inputs on which two models are compared. Files are read one sample at a time."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from onert_core.dtypes import Array
from onert_core.inputs import Preparation, load_inputs, random_inputs
from onert_core.inputs.kinds import BUNDLES, file_kind
from onert_core.inputs.sources import list_files
from onert_core.runtime.feeds import bind
from onert_core.util.errors import InputError
from onert_core.verify.compare.ends import convert_inputs, pair_inputs
from onert_core.verify.compare.pair import PairInputs
from onert_core.verify.compare.stepped import SteppedModel

Inputs: TypeAlias = Iterable[Any] | str | os.PathLike[str] | int | None
"""Samples as `Runner.run` takes them, or files and folders, or a count of random samples."""

RANDOM_NOTE = (
    "The inputs are random, so they misjudge ranges: they clip where real data would not, and miss "
    "real outliers. Give real inputs."
)
_MOST_NOTES = 4


class SampleReader:
    """Gives each sample in the form of either model, whichever of them it was made for."""

    def __init__(self, a: SteppedModel, b: SteppedModel, preparation: Preparation) -> None:
        pair_inputs(a, b)
        self.notes: list[str] = []
        self._a, self._b = a, b
        # The scaling of a picture matters little unless some range was calibrated for it.
        calibrated = any(value.quantization for model in (a, b) for value in model.producers)
        self._preparations = [preparation]
        if not calibrated:
            self._preparations.append(replace(preparation, guess_scaling=True))

    def read(self, inputs: Inputs, seed: int) -> Iterator[tuple[str, PairInputs]]:
        """Each sample with its name."""
        if inputs is None or isinstance(inputs, int):
            yield from self._random(1 if inputs is None else inputs, seed)
        elif isinstance(inputs, str | os.PathLike):
            yield from self._from_files([os.fspath(inputs)])
        elif isinstance(inputs, Mapping):
            yield "input 0", self._from_arrays(inputs)
        elif isinstance(inputs, Sequence) and all(isinstance(i, str | os.PathLike) for i in inputs):
            yield from self._from_files([os.fspath(item) for item in inputs])
        elif isinstance(inputs, Sequence) and all(hasattr(item, "shape") for item in inputs):
            yield "input 0", self._from_arrays(inputs)
        else:
            for number, sample in enumerate(inputs):
                yield f"input {number}", self._from_arrays(sample)

    def _random(self, count: int, seed: int) -> Iterator[tuple[str, PairInputs]]:
        self.notes.append(RANDOM_NOTE)
        # A quantized input states the range of real data, which a float one does not.
        model = self._b if any(value.quantization for value in self._b.inputs) else self._a
        for number in range(seed, seed + count):
            yield (
                f"seed {number}",
                self._both(model, random_inputs(model.inputs, number, model.graph)),
            )

    def _from_arrays(self, sample: Any) -> PairInputs:
        errors = []
        for model in (self._a, self._b):
            try:
                arrays = bind(model.inputs, sample)
            except InputError as error:
                errors.append(error)
            else:
                return self._both(model, arrays)
        raise errors[0]

    def _from_files(self, sources: Sequence[str]) -> Iterator[tuple[str, PairInputs]]:
        files = list_files(self._a.inputs, sources)
        bundles = sum(file_kind(file.path) in BUNDLES for file in files)
        size = len(self._a.inputs) if not bundles else 1 if bundles == len(files) else len(files)
        for start in range(0, len(files), size or 1):
            group = files[start : start + size]
            yield from self._load(
                [str(f.path) if f.position is None else f"{f.position}={f.path}" for f in group]
            )

    def _load(self, sources: Sequence[str]) -> list[tuple[str, PairInputs]]:
        errors = []
        for preparation in self._preparations:
            for model in (self._a, self._b):
                try:
                    loaded = load_inputs(model.inputs, sources, preparation, model.metadata)
                except InputError as error:
                    errors.append(error)
                    continue
                if not self.notes:
                    self.notes += loaded.notes[:_MOST_NOTES]
                samples = (self._both(model, arrays) for arrays in loaded.runs)
                return list(zip(loaded.names, samples, strict=True))
        raise errors[0]

    def _both(self, model: SteppedModel, arrays: Sequence[Array]) -> PairInputs:
        if model is self._a:
            return arrays, convert_inputs(model, arrays, self._b)
        return convert_inputs(model, arrays, self._a), arrays
