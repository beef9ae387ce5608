"""The exit statuses of the commands, which reports work out."""

from enum import IntEnum


class Exit(IntEnum):
    FINE = 0
    FAILED = 1
    BAD_INPUT = 2
    NOTHING_COMPARED = 3
    INTERRUPTED = 130


OUTCOMES = {
    Exit.FINE: "passed",
    Exit.FAILED: "failed",
    Exit.NOTHING_COMPARED: "has not passed, as nothing could be compared",
}
"""The words for each status in a report's headline."""
