"""`onert-core.toml`, or `[tool.onert-core]` in `pyproject.toml`."""

import re
from pathlib import Path
from typing import Any

from onert_core.util import versions
from onert_core.util.errors import ConfigError
from onert_core.util.files import UNDECODABLE, decode_text, syntax_problem

FILE_NAME = "onert-core.toml"

_TOOL_TABLE = re.compile(
    r"^\s*\[*\s*(tool\s*\.\s*)[\"']?onert[-_]core", re.IGNORECASE | re.MULTILINE
)


def find(start: Path) -> Path | None:
    """The nearest config file in `start` or a folder above it."""
    for folder in (start, *start.parents):
        own, project = folder / FILE_NAME, folder / "pyproject.toml"
        try:
            if own.is_file():
                return own
            # A pyproject.toml without our table is not parsed, so its mistakes cannot stop us.
            if project.is_file() and _TOOL_TABLE.search(decode_text(project.read_bytes())):
                return project
        except OSError:
            continue
    return None


def split(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The file's settings, and its `[backend.NAME]` tables, which no other source may have."""
    table = read_toml(path)
    tools = next((value for key, value in table.items() if key.lower() == "tool"), None)
    if isinstance(tools, dict) or path.name == "pyproject.toml":
        ours = [v for k, v in (tools or {}).items() if k.lower().replace("_", "-") == "onert-core"]
        if not ours or not isinstance(ours[0], dict):
            raise ConfigError(f"{path} has no [tool.onert-core] table.")
        table = ours[0]
    versions.check_format(table.pop("format", versions.CONFIG), versions.CONFIG, path)
    key = next((key for key in table if key.lower() == "backend"), "")
    backends = table.pop(key) if isinstance(table.get(key), dict) else {}
    return table, backends


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        text = decode_text(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        advice = 'Write each key once, as key = value, with quotes around names and "*:int64".'
        problem = syntax_problem(text, error, advice)
        raise ConfigError(f"{path} is not valid TOML: {problem}") from None
    if UNDECODABLE in repr(table):  # in a comment, such a character does no harm
        raise ConfigError(f"{path} has a key or value that is not UTF-8 text. Save it as UTF-8.")
    return table
