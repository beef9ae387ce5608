"""The SQLite file in which results are kept as they arrive."""

import fcntl
import itertools
import json
import sqlite3
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from onert_core.campaign.tasks import Task, TaskOutput
from onert_core.report.campaign_results import TaskResult
from onert_core.util.errors import ConfigError, Error
from onert_core.util.versions import CAMPAIGN_STATE, check_format

FILE_NAME = "state.sqlite"

_APPLICATION = int.from_bytes(b"ONRT")
_SCHEMA = f"""
BEGIN;
CREATE TABLE results (
    task TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    lasting INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    result BLOB NOT NULL,
    files BLOB NOT NULL
);
CREATE TABLE deaths (fingerprint TEXT PRIMARY KEY, count INTEGER NOT NULL);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {CAMPAIGN_STATE};
COMMIT;
"""
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class ResultStore:
    """Keeps one row per task name. A new result replaces the old one, so none counts twice."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def is_done(self, task: Task) -> bool:
        row = self._row(task)
        return row is not None and bool(row[0])

    def load(self, task: Task) -> TaskOutput:
        row = self._row(task)
        if row is None:
            raise Error(f'the stored result of "{task.name}" is gone. Run the command again.')
        lasting, result, files = row
        return TaskOutput(TaskResult.from_json(json.loads(result)), files, bool(lasting))

    def save(self, task: Task, output: TaskOutput) -> None:
        result = json.dumps(output.result.to_json()).encode()
        checksum = zlib.crc32(result + output.files)
        row = task.name, task.fingerprint, output.lasting, checksum, result, output.files
        with self._database as database:
            database.execute("REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?)", row)
            database.execute("DELETE FROM deaths WHERE fingerprint = ?", [task.fingerprint])

    def add_death(self, task: Task) -> int:
        """Count a worker that died on this task, and return how many have, in any run."""
        query = "SELECT count FROM deaths WHERE fingerprint = ?"
        with self._database as database:
            (before,) = database.execute(query, [task.fingerprint]).fetchone() or (0,)
            database.execute("REPLACE INTO deaths VALUES (?, ?)", [task.fingerprint, before + 1])
        return before + 1

    def _row(self, task: Task) -> tuple[Any, bytes, bytes] | None:
        """SQLite checks its structure but not the values, so a row has a checksum of its own."""
        row = self._database.execute(
            "SELECT checksum, lasting, CAST(result AS BLOB), CAST(files AS BLOB) FROM results "
            "WHERE task = ? AND fingerprint = ?",
            [task.name, task.fingerprint],
        ).fetchone()
        return row[1:] if row and row[0] == zlib.crc32(row[2] + row[3]) else None


@contextmanager
def open_store(out: Path) -> Iterator[ResultStore]:
    """Open the state file in the folder `out`, and lock it against other campaigns."""
    path = out / FILE_NAME
    try:
        with _locked(out), closing(_connect_or_replace(path)) as database:
            yield ResultStore(database)
    except sqlite3.Error as error:
        raise Error(
            f"cannot use {path}: {error}. What is stored in it is kept. Check the disk's free "
            "space and the file's permissions, and run the same command to continue."
        ) from None


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            out.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((out / ".lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(
                f'another campaign is running in {out}. Wait for it, or choose another "out".'
            ) from None
        except OSError as error:
            raise ConfigError(
                f'cannot use {out} as a folder: {error.strerror}. Choose another "out".'
            ) from None
        yield


def _connect_or_replace(path: Path) -> sqlite3.Connection:
    if database := _connect(path):
        return database
    names = (path.with_name(f"{path.name}.damaged-{number}") for number in itertools.count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    warnings.warn(
        f"{path} is damaged. It is kept as {kept.name}; all tasks run again.", stacklevel=1
    )
    return _connect_or_replace(path)


def _connect(path: Path) -> sqlite3.Connection | None:
    """None if the file is damaged."""
    with ExitStack() as stack:
        database = stack.enter_context(closing(sqlite3.connect(path, timeout=60)))

        def ask(query: str) -> Any:
            return database.execute(query).fetchone()[0]

        try:
            if not ask("PRAGMA user_version") and not ask("SELECT count(*) FROM sqlite_master"):
                database.executescript(_SCHEMA)
            if ask("PRAGMA application_id") != _APPLICATION:
                raise ConfigError(
                    f'{path} is not a campaign\'s state file. Move it, or choose another "out".'
                )
            check_format(ask("PRAGMA user_version"), CAMPAIGN_STATE, path)
            if ask("PRAGMA quick_check(1)") != "ok":
                return None
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF in _DAMAGE_CODES:
                return None
            raise
        stack.pop_all()
        return database
