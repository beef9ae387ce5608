"""`onert-core new-backend` and `c-files`."""

import re
import shlex
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from onert_core import c_abi
from onert_core.cli import common
from onert_core.plugin import registry
from onert_core.util.errors import ConfigError
from onert_core.util.files import reading, write_atomically

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "package.py": "$package/__init__.py",
    "test_conformance.py": "tests/test_conformance.py",
    "known-failures.txt": "tests/known-failures.txt",
}
_C_FILES = {
    "README.md": "README.md",
    "Makefile": "Makefile",
    "onert-core.toml": "onert-core.toml",
    "gitignore": ".gitignore",
    "kernels.c": "src/kernels.c",
    "board.c": "cortex-m55/board.c",
    "link.ld": "cortex-m55/link.ld",
    "known-failures.txt": "tests/known-failures.txt",
}
_SERVER_FOLDER = Path("onert")


class Language(StrEnum):
    PYTHON = "python"
    C = "c"


def new_backend(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The backend's name, as my_npu.")],
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="Where to write it; by default NAME."),
    ] = None,
    language: Annotated[
        Language, typer.Option(case_sensitive=False, help="The language of its kernels.")
    ] = Language.PYTHON,
    config_file: common.ConfigFile = None,
) -> None:
    """Write a Python plugin or a C project, with kernels and their tests."""
    package = f"onert_{name.lower().replace('-', '_')}"
    _check_name(name, package)
    folder = folder or Path(name)
    with reading(folder, "a folder"):
        if folder.exists() and any(folder.iterdir()):
            raise ConfigError(f"{folder} is not empty. Choose another name, or give --dir.")
    place = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    if language is Language.C:
        _write_c_project(name, folder)
        print(f"\nNext:\n  cd {place}\n  make test\n  make test TARGET=cortex-m55")
    else:
        _write_plugin(name, package, folder)
        print(f"\nNext:\n  pip install -e {place}\n  onert-core conform {name}")


def c_files(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where to write them.")
    ] = _SERVER_FOLDER,
    config_file: common.ConfigFile = None,
) -> None:
    """Write this release's C header and server, to compile with your kernels."""
    for source in sorted(c_abi.FILES.glob("*.[ch]")):
        _write(folder / source.name, source.read_text("utf-8"))


def _write_c_project(name: str, folder: Path) -> None:
    for source, target in _C_FILES.items():
        text = (files(__package__) / "scaffold_c" / source).read_text("utf-8")
        _write(folder / target, text.replace("@NAME@", name))
    c_files(folder / _SERVER_FOLDER)


def _write_plugin(name: str, package: str, folder: Path) -> None:
    fields = {"name": name, "package": package, "distribution": package.replace("_", "-")}
    for source, target in _FILES.items():
        text = (files(__package__) / "scaffold" / f"{source}.in").read_text("utf-8")
        _write(folder / Template(target).substitute(fields), Template(text).substitute(fields))


def _write(path: Path, text: str) -> None:
    write_atomically(path, text)
    print(f"wrote {path}")


def _check_name(name: str, package: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*", name):
        raise ConfigError(
            f'"{name}" cannot name a backend. Start with a letter, and join letters and digits '
            "with single underscores or hyphens, as in my_npu."
        )
    if owner := registry.current().providers.get(name.casefold()):
        raise ConfigError(f'the backend name "{name}" is taken by {owner}. Choose another.')
    if package == "onert_core" or name.casefold() == "cpu":  # `cpu` means the default backends
        raise ConfigError(f'the name "{name}" is reserved. Choose another.')
