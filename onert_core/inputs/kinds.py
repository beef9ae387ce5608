"""Tell what kind of data an input file holds."""

import re
from pathlib import Path

from onert_core.util.errors import InputError
from onert_core.util.files import reading

BUNDLES = ("npz", "hdf5")
"""The kinds of file that can hold several inputs."""

_MAGIC = {
    "npy": rb"\x93NUMPY",
    "npz": rb"PK\x03\x04",
    "hdf5": rb"\x89HDF\r\n",
    "sound": rb"RIFF....WAVE|fLaC",
    "picture": rb"\x89PNG|\xff\xd8\xff|BM....\0\0\0\0|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*",
}
_SUFFIXES = {
    "raw": ".bin .raw .dat",
    "npy": ".npy",
    "npz": ".npz",
    "hdf5": ".h5 .hdf5",
    "sound": ".wav .flac .ogg .opus .mp3 .aif .aiff .au",
    "picture": ".png .jpg .jpeg .bmp .heic",
    "pickle": ".pkl .pickle .pt .pth",
}


def kind_by_suffix(path: Path) -> str | None:
    """The kind that the file's suffix names, if any. That includes all pictures of Pillow's."""
    suffix = path.suffix.lower()
    for kind, suffixes in _SUFFIXES.items():
        if suffix in suffixes.split():
            return kind
    from PIL import Image

    return "picture" if Image.registered_extensions().get(suffix) in Image.OPEN else None


def file_kind(path: Path) -> str:
    """The content decides, as files are often misnamed. Raw bytes may start with anything."""
    with reading(path, "an input"), path.open("rb") as file:
        head = file.read(32)
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    by_suffix = kind_by_suffix(path)
    by_content = next((k for k, magic in _MAGIC.items() if re.match(magic, head, re.DOTALL)), None)
    if by_suffix == "pickle" or (by_suffix == "raw" and by_content != "npy"):
        return by_suffix
    return by_content or by_suffix or "raw"
