"""Read files into runs, each with one array for each of a model's inputs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from onert_core.dtypes import Array
from onert_core.inputs import arrays
from onert_core.inputs.kinds import BUNDLES, file_kind
from onert_core.inputs.pictures import load_picture
from onert_core.inputs.preparation import Preparation
from onert_core.inputs.sound import load_sound
from onert_core.inputs.sources import InputPath, list_files, position_of, unknown_input
from onert_core.ir.graph import Value
from onert_core.ir.metadata import InputMetadata
from onert_core.runtime.feeds import fit, label
from onert_core.util.errors import InputError, located
from onert_core.util.files import read_npz


@dataclass
class Loaded:
    runs: list[list[Array]] = field(default_factory=list)
    """For each run, one array per input."""
    names: list[str] = field(default_factory=list)
    """For each run, a name that no other has: usually its file's name."""
    notes: list[str] = field(default_factory=list)
    """For each array, where it came from and what was done to it."""


def load_inputs(
    values: Sequence[Value],
    sources: Sequence[str | Path],
    preparation: Preparation | None = None,
    metadata: Sequence[InputMetadata] = (),
) -> Loaded:
    """Read `sources`, each `PATH` or `NAME=PATH`, for the inputs `values`.

    A path is a file or a folder, and a name may be a position. Files without a name fill the
    remaining inputs in order. Once all are filled, the next file starts another run. An `.npz` or
    HDF5 file fills several inputs at once. `metadata` has one entry for each input, if any.
    """
    known = metadata or [InputMetadata()] * len(values)
    loader = _Loader(values, preparation or Preparation(), known)
    for file in list_files(values, sources):
        loader.add(file)
    return loader.finish()


class _Loader:
    def __init__(
        self, values: Sequence[Value], preparation: Preparation, metadata: Sequence[InputMetadata]
    ) -> None:
        self._values, self._preparation, self._metadata = values, preparation, metadata
        self._loaded = Loaded()
        self._run: dict[int, Array] = {}
        self._files: list[list[InputPath]] = []
        """For each run, the file of each input."""

    def add(self, file: InputPath) -> None:
        kind = file_kind(file.path)
        if kind in BUNDLES:
            for bundle in [read_npz(file.path)] if kind == "npz" else arrays.load_hdf5(file.path):
                for position, array in self._match(bundle, file).items():
                    self._fill(position, file, array)
        else:
            self._fill(self._next() if file.position is None else file.position, file, kind)

    def finish(self) -> Loaded:
        if self._run:
            missing = [label(v, i) for i, v in enumerate(self._values) if i not in self._run]
            raise InputError(
                f"expected {len(self._values)} inputs, but got {len(self._run)}. "
                f"Add -i FILE or -i NAME=FILE for {', '.join(missing)}."
            )
        self._loaded.names = _run_names(self._files)
        return self._loaded

    def _fill(self, position: int, file: InputPath, content: Array | str) -> None:
        """`content` is the array or, if the file is still to be read, the file's kind."""
        value, notes = self._values[position], [str(file.path)]
        with located(f"{file.path}, as {label(value, position)}"):
            if position in self._run:
                raise InputError("that input has been given already.")
            if isinstance(content, str):
                content = self._read(file.path, content, position, notes)
            array = fit(value, arrays.converted(content, value, self._preparation, notes))
        self._loaded.notes.append(f"{label(value, position)}: {'; '.join(notes)}")
        if not self._run:
            self._files.append([])
        self._files[-1].append(file)
        self._run[position] = array
        if len(self._run) == len(self._values):
            self._loaded.runs.append([self._run[index] for index in sorted(self._run)])
            self._run = {}

    def _read(self, path: Path, kind: str, position: int, notes: list[str]) -> Array:
        value = self._values[position]
        if kind in ("picture", "sound"):
            load = load_picture if kind == "picture" else load_sound
            return load(path, value, self._preparation, self._metadata[position], notes)
        if kind == "pickle":
            raise InputError(
                "this is a pickle, which is never loaded. Save the array with np.save."
            )
        return arrays.load_npy(path) if kind == "npy" else arrays.load_raw(path, value, notes)

    def _next(self) -> int:
        return next(index for index in range(len(self._values)) if index not in self._run)

    def _match(self, bundle: Mapping[str, Array], file: InputPath) -> dict[int, Array]:
        """The bundle's arrays by position. It may hold other arrays if no input is missing."""
        values, named = self._values, file.position
        positions = {key: position_of(values, key) for key in bundle}
        found = {p: bundle[key] for key, p in positions.items() if p is not None}
        found |= {i: bundle[v.name] for i, v in enumerate(values) if v.name in bundle}
        if named in found:
            return {named: found[named]}
        if len(bundle) == 1 and (named is not None or len(values) == 1):
            return {named or 0: next(iter(bundle.values()))}
        if named is None and found and len(found) in (len(bundle), len(values)):
            return found
        with located(file.path):
            if unknown := [key for key, position in positions.items() if position is None]:
                raise unknown_input(values, unknown[0])
            raise InputError("it has no array for this input.")


def _run_names(runs: Sequence[Sequence[InputPath]]) -> list[str]:
    """Name the runs after the first input whose file names, or else paths, all differ."""
    names = [[file.name for file in files] for files in runs]
    paths = [[file.path.as_posix() for file in files] for files in runs]
    for column in (*zip(*names, strict=True), *zip(*paths, strict=True)):
        if len(set(column)) == len(runs):
            return list(column)
    firsts = [files[0] for files in names]
    counts = Counter(firsts)
    return [f"{name}/run{n}" if counts[name] > 1 else name for n, name in enumerate(firsts)]
