"""A campaign's report as an HTML page, as JUnit XML and as JSON."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from onert_core.report.campaign_baseline import Baseline
from onert_core.report.campaign_overview import Overview
from onert_core.report.campaign_results import TaskResult
from onert_core.report.html import render
from onert_core.report.junit import JunitCase, junit_parts
from onert_core.util.exit_status import Exit
from onert_core.util.files import replacing, write_atomically
from onert_core.util.json_file import write_json

JSON_NAME, HTML_NAME, JUNIT_NAME = "report.json", "report.html", "junit.xml"


def write_campaign_reports(
    out: Path,
    title: str,
    builds: Mapping[str, str],
    overview: Overview,
    results: Callable[[], Iterable[TaskResult]],
) -> None:
    """`results` is called for each pass over them, so that they are never all in memory."""

    def cases() -> Iterator[JunitCase]:
        yield from (_junit_case(result, overview.baseline) for result in results())
        # CI would show a suite that has only skips as passed.
        if overview.exit_status is Exit.NOTHING_COMPARED:
            yield JunitCase("campaign", "compares-something", "failure", overview.headline)

    page = render("campaign.html", overview=overview, title=title, builds=builds)
    write_atomically(out / HTML_NAME, page)
    with replacing(out / JUNIT_NAME) as file:
        file.writelines(junit_parts("onert-core campaign", cases, list(overview.declared)))
    entries = map(TaskResult.to_json, results())
    write_json(out / JSON_NAME, overview.to_json() | {"results": entries})


def _junit_case(result: TaskResult, baseline: Baseline | None) -> JunitCase:
    group = f"{result.kind}.{result.backend or 'models'}"
    if result.verdict.failed and baseline and not baseline.new_problems(result):
        return JunitCase(group, result.task, "skipped", f"{result.verdict} in the baseline too")
    details = (
        f"{failure.place} {failure.op}:{failure.dtype} {failure.verdict}: {failure.summary}".strip()
        + (f"\nrepro: {failure.repro}" if failure.repro else "")
        for failure in result.failures
    )
    return JunitCase.of(group, result.task, result.verdict, result.summary, "\n".join(details))
