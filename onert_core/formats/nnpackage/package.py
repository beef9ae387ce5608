"""Open an nnpackage: a folder, or a zip of one, with a manifest, models and config files."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from onert_core.dtypes import Array
from onert_core.formats.nnpackage.connect import connect
from onert_core.formats.nnpackage.manifest import MANIFEST, parse_config, parse_manifest
from onert_core.formats.tflite.reader import read_flatbuffer
from onert_core.ir.graph import Model
from onert_core.plugin.model_format import ModelFile
from onert_core.spec.op import require
from onert_core.util import limits
from onert_core.util.errors import ModelError, located
from onert_core.util.file_content import file_content
from onert_core.util.files import decode_text
from onert_core.util.wording import printable

_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


def read_package(file: ModelFile) -> Model:
    if file.path and file.is_folder:
        return _read_folder(file.path, file.name)
    return _read_zip(file)


def _read_folder(folder: Path, source: str) -> Model:
    if not (folder / MANIFEST).is_file():
        models = sorted(p.name for p in folder.glob("*") if p.suffix in (".tflite", ".circle"))
        advice = f"Name a model in it, such as {models[0]}" if models else "Check the path"
        raise ModelError(f"this folder is not an nnpackage: it has no {MANIFEST}. {advice}.")

    def member(name: str) -> Array:
        path = (folder / name).resolve()
        require(path.is_relative_to(folder.resolve()), "it is a link that leads out of the package")
        return file_content(path)

    return _read_members(member, source)


def _read_zip(file: ModelFile) -> Model:
    try:
        with zipfile.ZipFile(file.path or io.BytesIO(file.content.data)) as archive:
            return _read_archive(archive, file.name)
    except _ZIP_DAMAGE as error:
        raise ModelError(f"this zip is cut off or damaged ({error}). Copy it again.") from None


def _read_archive(archive: zipfile.ZipFile, source: str) -> Model:
    entries = {entry.filename.replace("\\", "/"): entry for entry in archive.infolist()}
    size = sum(entry.file_size for entry in entries.values())
    require(
        size <= limits.MAX_UNZIPPED_BYTES,
        f"it unzips to {size >> 30} GiB, above the limit of {limits.MAX_UNZIPPED_BYTES >> 30} GiB",
    )
    roots = [name.removesuffix(MANIFEST) for name in entries if f"/{name}".endswith(f"/{MANIFEST}")]
    if not roots:
        listed = printable(", ".join(list(entries)[:4]))
        raise ModelError(
            f"this zip is not an nnpackage: it has no {MANIFEST}, only {listed or 'nothing'}. "
            "Unzip it and name the .tflite or .circle file, or convert the model to one."
        )
    require(len(roots) == 1, f"this zip holds {len(roots)} nnpackages. Unzip it and name one")

    def member(name: str) -> Array:
        require(roots[0] + name in entries, "the package has no such file")
        entry = entries[roots[0] + name]
        require(
            entry.file_size <= max(1 << 28, entry.compress_size * limits.MAX_ZIP_RATIO),
            f"it unzips to over {limits.MAX_ZIP_RATIO} times its size, which is above the limit. "
            "If it is genuine, unzip the package and name its folder",
        )
        return np.frombuffer(archive.read(entry), np.uint8)

    return _read_members(member, source)


def _read_members(member: Callable[[str], Array], source: str) -> Model:
    with located(MANIFEST):
        manifest = parse_manifest(decode_text(member(MANIFEST).tobytes()))
    models, settings = [], {}
    for name in manifest.models:
        with located(printable(name)):
            models.append(read_flatbuffer(member(_inside(name)), source))
    for name in manifest.configs:
        shown = printable(f"metadata/{name}")
        with located(shown):
            text = decode_text(member(_inside(name, "metadata")).tobytes())
            settings[f"{shown} of {source}"] = parse_config(text)
    with located(MANIFEST):
        return replace(connect(models, manifest), settings=settings)


def _inside(name: str, folder: str = "") -> str:
    path = posixpath.normpath(posixpath.join(folder, name.replace("\\", "/")))
    leaves = path.split("/")[0] in ("", "..") or name[1:2] == ":"
    require(not leaves, "this path leads outside the package. Move the file into it")
    require("\0" not in path, "this is not a valid file name")
    return path
