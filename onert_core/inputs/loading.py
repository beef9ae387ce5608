"""Match files to a model's inputs, by name or by position."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from onert_core.dtypes import Array
from onert_core.inputs import arrays
from onert_core.inputs.pictures import load_picture
from onert_core.inputs.preparation import Preparation
from onert_core.inputs.sound import load_sound
from onert_core.ir.graph import Value
from onert_core.runtime.feeds import fit, label
from onert_core.util.errors import InputError, located
from onert_core.util.files import read_npz, reading
from onert_core.util.wording import printable, suggestion

_MAGIC = {
    "npy": rb"\x93NUMPY",
    "npz": rb"PK\x03\x04",
    "hdf5": rb"\x89HDF\r\n",
    "sound": rb"RIFF....WAVE|fLaC",
    "picture": rb"\x89PNG|\xff\xd8\xff|BM....\0\0\0\0|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*",
}
SUFFIXES = {
    "raw": ".bin .raw .dat",
    "npy": ".npy",
    "npz": ".npz",
    "hdf5": ".h5 .hdf5",
    "sound": ".wav .flac .ogg .mp3",
    "picture": ".png .jpg .jpeg .bmp .gif .webp .tif .tiff .ppm .pgm",
    "pickle": ".pkl .pickle .pt .pth",
}


@dataclass
class Loaded:
    runs: list[list[Array]] = field(default_factory=list)
    """For each run, one array per input."""
    notes: list[str] = field(default_factory=list)
    """For each array, where it came from and what was done to it."""


def load_inputs(
    values: Sequence[Value], sources: Sequence[str | Path], preparation: Preparation | None = None
) -> Loaded:
    """Each source is `FILE` or `NAME=FILE`, where a name may be a position too.

    Files without a name fill the remaining inputs in order; once all are filled, the next file
    starts another run. An `.npz` or HDF5 file fills several at once.
    """
    loader = _Loader(values, preparation or Preparation())
    for source in sources:
        loader.add(str(source))
    return loader.finish()


class _Loader:
    def __init__(self, values: Sequence[Value], preparation: Preparation) -> None:
        self._values = values
        self._preparation = preparation
        self._loaded = Loaded()
        self._run: dict[int, Array] = {}

    def add(self, source: str) -> None:
        if not self._values:
            raise InputError(f"the model has no inputs, but {source} was given.")
        position, path = self._split(source)
        kind = _file_kind(path)
        if kind in ("npz", "hdf5"):
            for bundle in [read_npz(path)] if kind == "npz" else arrays.load_hdf5(path):
                for target, array in self._match(bundle, position, path).items():
                    self._fill(target, path, array)
        else:
            self._fill(self._next() if position is None else position, path, kind)

    def finish(self) -> Loaded:
        if self._run:
            missing = [label(v, i) for i, v in enumerate(self._values) if i not in self._run]
            raise InputError(
                f"expected {len(self._values)} inputs, but got {len(self._run)}. "
                f"Add -i FILE or -i NAME=FILE for {', '.join(missing)}."
            )
        return self._loaded

    def _fill(self, position: int, path: Path, content: Array | str) -> None:
        value, notes = self._values[position], list[str]()
        with located(f"{path}, as {label(value, position)}"):
            if position in self._run:
                raise InputError("that input has been given already.")
            if isinstance(content, str):  # the kind of a file that is still to be read
                content = self._read(path, content, position, notes)
            array = fit(value, arrays.converted(content, value, self._preparation, notes))
        self._loaded.notes.append(f"{label(value, position)}: {'; '.join([str(path), *notes])}")
        self._run[position] = array
        if len(self._run) == len(self._values):
            self._loaded.runs.append([self._run[index] for index in sorted(self._run)])
            self._run = {}

    def _read(self, path: Path, kind: str, position: int, notes: list[str]) -> Array:
        value = self._values[position]
        if kind == "picture":
            return load_picture(path, value, position, self._preparation, notes)
        if kind == "sound":
            return load_sound(path, value, self._preparation, notes)
        if kind == "pickle":
            raise InputError(
                "this is a pickle, which is never loaded. Save the array with np.save."
            )
        return arrays.load_npy(path) if kind == "npy" else arrays.load_raw(path, value, notes)

    def _next(self) -> int:
        return next(index for index in range(len(self._values)) if index not in self._run)

    def _split(self, source: str) -> tuple[int | None, Path]:
        """Both a name and a path may hold `=`, so each place is tried."""
        if "=" not in source or Path(source).exists():
            return None, Path(source)
        for equals in re.finditer("=", source):
            if (position := self._position(source[: equals.start()])) is not None:
                return position, Path(source[equals.end() :]).expanduser()
        raise self._unknown(source.partition("=")[0])

    def _position(self, key: str) -> int | None:
        names = [value.name for value in self._values]
        if key and key in names:
            return names.index(key)
        if key and key.casefold() in (folded := [name.casefold() for name in names]):
            return folded.index(key.casefold())
        numbered = re.fullmatch(r"(?:arr_|in|input_?)?([0-9]{1,6})", key)
        return int(numbered[1]) if numbered and int(numbered[1]) < len(names) else None

    def _match(
        self, bundle: Mapping[str, Array], named: int | None, path: Path
    ) -> dict[int, Array]:
        """Arrays that name no input, such as outputs, are left out if all inputs are there."""
        found = {
            p: array for key, array in bundle.items() if (p := self._position(key)) is not None
        }
        exact = {i: bundle[v.name] for i, v in enumerate(self._values) if v.name in bundle}
        found |= exact
        if named in found:
            return {named: found[named]}
        if len(bundle) == 1 and (named is not None or len(self._values) == 1):
            return {named or 0: next(iter(bundle.values()))}
        if named is None and found and len(found) in (len(bundle), len(self._values)):
            return found
        with located(path):
            strays = [key for key in bundle if self._position(key) is None]
            raise (
                self._unknown(strays[0])
                if strays
                else InputError("it has no array for this input.")
            )

    def _unknown(self, key: str) -> InputError:
        names = [value.name or str(position) for position, value in enumerate(self._values)]
        return InputError(printable(f'no input is called "{key}". {suggestion(key, names)}'))


def _file_kind(path: Path) -> str:
    """By content, since files are often misnamed; but raw bytes may start with anything."""
    with reading(path, "an input"), path.open("rb") as file:
        head = file.read(32)
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    suffix = path.suffix.lower()
    by_suffix = next((kind for kind, known in SUFFIXES.items() if suffix in known.split()), None)
    by_content = next((k for k, magic in _MAGIC.items() if re.match(magic, head, re.DOTALL)), None)
    if by_suffix == "pickle" or (by_suffix == "raw" and by_content != "npy"):
        return by_suffix
    return by_content or by_suffix or "raw"
