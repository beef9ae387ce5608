"""`onert-core new-backend`."""

import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated

import typer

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


def new_backend(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The backend's name, as my_npu.")],
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="Where to write it; by default NAME."),
    ] = None,
    config_file: common.ConfigFile = None,
) -> None:
    """Write an installable plugin with one kernel and the conformance suite."""
    package = f"onert_{name.lower().replace('-', '_')}"
    _check_name(name, package)
    folder = folder or Path(name)
    with reading(folder, "a folder"):
        if folder.exists() and any(folder.iterdir()):
            raise ConfigError(f"{folder} is not empty. Choose another name, or give --dir.")
    fields = {"name": name, "package": package, "distribution": package.replace("_", "-")}
    for source, target in _FILES.items():
        text = (files(__package__) / "scaffold" / f"{source}.in").read_text("utf-8")
        path = folder / Template(target).substitute(fields)
        write_atomically(path, Template(text).substitute(fields))
        print(f"wrote {path}")
    place = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    print(f"\nNext:\n  pip install -e {place}\n  onert-core conform {name}")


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
