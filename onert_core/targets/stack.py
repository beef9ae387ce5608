"""Turn the code addresses of a fault into functions and lines of source."""

import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from onert_core.targets.messages import text_of

_TOOLS = ("addr2line", "arm-none-eabi-addr2line", "llvm-addr2line")
_SECONDS = 20.0


def describe_stack(addresses: Sequence[int], symbols: Path | None) -> str:
    """Lines to add to an error's message. Without symbols or a tool, they hold the addresses."""
    lines = [f"{address:#x}" for address in addresses]
    tool = next(filter(None, map(shutil.which, _TOOLS)), None)
    if lines and symbols and tool:
        with suppress(OSError, subprocess.SubprocessError):
            command = [tool, "-Cfips", "-e", str(symbols), *lines]
            found = subprocess.run(command, capture_output=True, timeout=_SECONDS, check=True)
            named = [text_of(line.strip()) for line in found.stdout.splitlines()]
            lines = [line for line in named if not line.startswith("??")] or lines
    return "\nThe C stack:" + "".join(f"\n  {line}" for line in lines) if lines else ""
