"""Where the code that defines graphs and ops lies."""

from pathlib import Path


def source_folders() -> list[Path]:
    """The folders of that code. A compiler that keeps programs on disk hashes them into its key.

    >>> all(folder.is_dir() for folder in source_folders())
    True
    """
    return [Path(__file__).parent.with_name(name) for name in ("ir", "spec", "specs")]
