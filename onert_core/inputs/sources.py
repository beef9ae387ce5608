"""Turn the `[NAME=]PATH` arguments that name inputs into a list of files."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onert_core.inputs.kinds import BUNDLES, kind_by_suffix
from onert_core.ir.graph import Value
from onert_core.util.errors import InputError
from onert_core.util.names import natural_order
from onert_core.util.wording import printable, suggestion


@dataclass(frozen=True)
class InputPath:
    path: Path
    position: int | None
    """The input that it fills. None means the next one that has no file yet."""
    name: str
    """The file's name, or its path within the folder that was given."""


def list_files(values: Sequence[Value], sources: Sequence[str | Path]) -> list[InputPath]:
    """The files that `sources` name, in the order in which they fill the inputs `values`."""
    if sources and not values:
        raise InputError(f"the model has no inputs, but {sources[0]} was given.")
    given = [parse_source(values, str(source)) for source in sources]
    groups = [_in_folder(values, item) if os.path.isdir(item.path) else [item] for item in given]  # noqa: PTH112
    fill_one_input = [
        item.path
        for item, files in zip(given, groups, strict=True)
        if files != [item] and (item.position is not None or not all(map(_says_its_input, files)))
    ]
    if len(values) == 1 or not fill_one_input:
        return [file for files in groups for file in files]
    if len(given) != len(values):
        raise InputError(
            f"the model has {len(values)} inputs, and the files in {fill_one_input[0]} do not say "
            "which they are for. Give -i NAME=FOLDER or -i NAME=FILE for each input, "
            "or a folder of .npz files."
        )
    return _paired(given, groups)


def position_of(values: Sequence[Value], key: str) -> int | None:
    """The input that `key` names: by its name in any letter case, or as `0`, `input0`, `arr_0`."""
    names = [value.name for value in values]
    if key and key in names:
        return names.index(key)
    if key and key.casefold() in (folded := [name.casefold() for name in names]):
        return folded.index(key.casefold())
    numbered = re.fullmatch(r"(?:arr_|in|input_?)?([0-9]{1,6})", key)
    return int(numbered[1]) if numbered and int(numbered[1]) < len(names) else None


def unknown_input(values: Sequence[Value], key: str) -> InputError:
    names = [value.name or str(position) for position, value in enumerate(values)]
    return InputError(printable(f'no input is called "{key}". {suggestion(key, names)}'))


def parse_source(values: Sequence[Value], source: str) -> InputPath:
    """Read `[NAME=]PATH`. Both parts may contain `=`, so each `=` is tried as the separator."""
    if "=" not in source or os.path.exists(source):  # noqa: PTH110  (Path raises on a long name)
        return InputPath(Path(source), None, Path(source).name)
    for equals in re.finditer("=", source):
        if (position := position_of(values, source[: equals.start()])) is not None:
            path = Path(os.path.expanduser(source[equals.end() :]))  # noqa: PTH111
            return InputPath(path, position, path.name)
    raise unknown_input(values, source.partition("=")[0])


def _in_folder(values: Sequence[Value], folder: InputPath) -> list[InputPath]:
    """The input files at any depth, without hidden ones. `frame2` comes before `frame10`."""
    found = map(Path, glob.iglob("**", root_dir=folder.path, recursive=True))  # noqa: PTH207
    names = [name for name in found if kind_by_suffix(name) and not (folder.path / name).is_dir()]
    if not names:
        raise InputError(f"{folder.path} holds no arrays, pictures or sound. Check the path.")
    names.sort(key=natural_order)
    positions = [folder.position] * len(names)
    if folder.position is None and len(values) > 1:
        by_stem = [position_of(values, name.stem) for name in names]
        if set(by_stem) == set(range(len(values))):
            positions = by_stem
    return [
        InputPath(folder.path / name, position, name.as_posix())
        for name, position in zip(names, positions, strict=True)
    ]


def _says_its_input(file: InputPath) -> bool:
    return file.position is not None or kind_by_suffix(file.path) in BUNDLES


def _paired(given: Sequence[InputPath], groups: Sequence[list[InputPath]]) -> list[InputPath]:
    """Run N takes file N of each folder, and every file that was given alone."""
    counts = {i.path: len(files) for i, files in zip(given, groups, strict=True) if files != [i]}
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{count} in {path}" for path, count in counts.items())
        raise InputError(f"each folder needs one file for each run, but there are {listed}.")
    return [files[run % len(files)] for run in range(max(counts.values())) for files in groups]
