"""Write a JSON file that states its format."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from onert_core.util import versions
from onert_core.util.files import replacing


def write_json(path: Path, contents: Mapping[str, Any], version: int = versions.REPORT) -> None:
    """A value that is an iterator becomes a list with one item per line, for grep and diff.

    Its items are written as they come, so a long list needs no memory.
    """
    with replacing(path) as file:
        for position, (key, value) in enumerate({"format": version, **contents}.items()):
            file.write(f"{',' if position else '{'}\n {json.dumps(key)}: ".encode())
            file.writelines(part.replace("\n", "\n ").encode() for part in _encode(value))
        file.write(b"\n}\n")


def _encode(value: object) -> Iterator[str]:
    if not isinstance(value, Iterator):
        yield json.dumps(value, indent=1, allow_nan=False)
        return
    yield "["
    for position, item in enumerate(value):
        yield f"{',' if position else ''}\n {json.dumps(item, allow_nan=False)}"
    yield "\n]"
