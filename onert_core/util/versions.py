"""The version of each file format that onert-core writes, or that users write for it."""

from pathlib import Path

from onert_core.util.errors import ConfigError

CONFIG = 1
"""Config files, including those that `tune` writes."""
REPORT = 1
"""The JSON report of every command. A campaign's report is also its baseline."""
REPRO = 1
VECTORS = 1
CAMPAIGN_FILE = 1
CAMPAIGN_STATE = 1


def check_format(found: object, newest: int, path: Path) -> None:
    """Refuse a file whose format is unknown to this release."""
    if found not in range(1, newest + 1):
        raise ConfigError(
            f"{path} has format {found!r}, but this release reads formats up to {newest}. "
            "Upgrade onert-core."
        )
