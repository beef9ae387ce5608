"""The C interface for kernels: its header, and a node as that header's structs."""

from pathlib import Path

FILES = Path(__file__).with_name("files")
"""The folder of the header and the server, which users compile with their kernels."""
HEADER = FILES / "onert_core.h"
