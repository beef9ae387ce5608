"""Fill a finished campaign's `out` folder from its stored results."""

import io
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from onert_core.campaign.store import ResultStore
from onert_core.campaign.tasks import FOLDER_PATTERN, TaskList
from onert_core.report.campaign_baseline import Baseline
from onert_core.report.campaign_files import write_campaign_reports
from onert_core.report.campaign_overview import Overview
from onert_core.report.campaign_results import TaskResult
from onert_core.util.errors import Error


def fill_out_folder(tasks: TaskList, store: ResultStore, baseline: Baseline | None) -> Overview:
    """Write the reports, and each task's page and repros."""
    campaign, results = tasks.campaign, partial(_results, tasks, store)
    overview = Overview(campaign.backends, baseline)
    for result in results():
        overview.add(result)
    folders = _unpack_task_files(tasks, store)
    builds = {backend: str(offer.build) for backend, offer in tasks.offers.items()}
    write_campaign_reports(campaign.out, campaign.file.name, builds, overview, results)
    _remove_others(campaign.task_files, folders)  # the old reports linked to them until now
    return overview


def _results(tasks: TaskList, store: ResultStore) -> Iterator[TaskResult]:
    """The results in the order of the tasks. A model that cannot be opened is listed once."""
    unusable = None
    for task in tasks:
        result = store.load(task).result
        if result.task != unusable:
            yield result
        if result.backend is None:
            unusable = result.task


def _unpack_task_files(tasks: TaskList, store: ResultStore) -> set[str]:
    """Write the tasks' folders, and return their names. A name has a digest, so none is stale."""
    root, names = tasks.campaign.task_files, set()
    for task in tasks:
        if not (files := store.load(task).files):
            continue
        names.add(task.folder)
        try:
            if not (root / task.folder).exists():
                _unpack(files, root / task.folder)
        except OSError as error:
            raise Error(
                f"cannot write {root / task.folder}: {error.strerror}. The results are stored; "
                "free some space and run the same command."
            ) from None
    return names


def _unpack(files: bytes, folder: Path) -> None:
    folder.parent.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=folder.parent) as scratch,
        zipfile.ZipFile(io.BytesIO(files)) as archive,
    ):
        archive.extractall(Path(scratch, folder.name))
        Path(scratch, folder.name).rename(folder)


def _remove_others(root: Path, kept: set[str]) -> None:
    for folder in root.glob("*"):
        if folder.name not in kept and re.fullmatch(FOLDER_PATTERN, folder.name):
            shutil.rmtree(folder, ignore_errors=True)
