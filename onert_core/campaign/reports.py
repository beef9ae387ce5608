"""Write a finished campaign into its `out` folder, a result at a time."""

import io
import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from onert_core.campaign.baseline import REPORT_FORMAT, Baseline
from onert_core.campaign.overview import Overview
from onert_core.campaign.results import Result
from onert_core.campaign.state import State
from onert_core.campaign.tasks import FOLDER_PATTERN, Plan
from onert_core.report.html import render
from onert_core.report.junit import Test, junit_parts
from onert_core.util.errors import Error
from onert_core.util.files import replacing, write_atomically

JSON_NAME, HTML_NAME, JUNIT_NAME = "report.json", "report.html", "junit.xml"


def write_reports(plan: Plan, state: State, baseline: Baseline | None) -> Overview:
    campaign, results = plan.campaign, partial(_results, plan, state)
    overview = Overview(campaign.backends, baseline)
    for result in results():
        overview.add(result)
    folders = _unpack_task_files(plan, state)
    page = render("campaign.html", overview=overview, title=campaign.file.name, offers=plan.offers)
    write_atomically(campaign.out / HTML_NAME, page)
    _write(campaign.out / JUNIT_NAME, _junit(overview, results))
    _write(campaign.out / JSON_NAME, _json(overview.to_json(), results()))
    _remove_others(campaign.task_files, folders)  # only now does no report link to them
    return overview


def _results(plan: Plan, state: State) -> Iterator[Result]:
    """In the plan's order, and with a model that cannot be opened just once."""
    unusable = None
    for task in plan:
        result = state.outcome(task).result
        if result.task != unusable:
            yield result
        if result.backend is None:
            unusable = result.task


def _write(path: Path, parts: Iterable[bytes]) -> None:
    with replacing(path) as file:
        file.writelines(parts)


def _json(head: dict[str, Any], results: Iterable[Result]) -> Iterator[bytes]:
    """Each result is a line of its own, for grep and diff."""
    opening = json.dumps({"format": REPORT_FORMAT, **head}, indent=1).removesuffix("\n}")
    yield f'{opening},\n "results": ['.encode()
    for position, result in enumerate(results):
        yield f"{',' if position else ''}\n  {json.dumps(result.to_json())}".encode()
    yield b"\n ]\n}\n"


def _junit(overview: Overview, results: Callable[[], Iterable[Result]]) -> Iterator[bytes]:
    def tests() -> Iterator[Test]:
        yield from (_test(result, overview.baseline) for result in results())
        if overview.exit_status == 3:  # a suite of skips alone would look green
            yield Test("campaign", "compares-something", "failure", overview.headline)

    return junit_parts("onert-core campaign", tests)


def _test(result: Result, baseline: Baseline | None) -> Test:
    group = f"{result.kind}.{result.backend or 'models'}"
    if result.verdict.failed and baseline and not baseline.new_problems(result):
        return Test(group, result.task, "skipped", f"{result.verdict} in the baseline too")
    details = (
        f"{failure.place} {failure.op}:{failure.dtype} {failure.verdict}: {failure.summary}".strip()
        + (f"\nrepro: {failure.repro}" if failure.repro else "")
        for failure in result.failures
    )
    return Test.of(group, result.task, result.verdict, result.summary, "\n".join(details))


def _unpack_task_files(plan: Plan, state: State) -> set[str]:
    """The names of the tasks' folders. A name tells the contents, so one that is there stays."""
    root, names = plan.campaign.task_files, set()
    for task in plan:
        if not (files := state.outcome(task).files):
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
