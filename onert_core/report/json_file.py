"""JSON reports."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onert_core.util.files import write_atomically


def write_json(path: Path, contents: Mapping[str, Any]) -> None:
    text = json.dumps({"format": 1, **contents}, indent=1, allow_nan=False)
    write_atomically(path, f"{text}\n".encode())
