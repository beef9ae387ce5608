"""`onert-core campaign`."""

from pathlib import Path
from typing import Annotated

import typer

from onert_core.cli import common
from onert_core.cli.destinations import check_not_read
from onert_core.util.errors import ConfigError
from onert_core.util.wording import printable


def campaign(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The campaign file.")],
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=1024, metavar="N", help="Local workers. Default: one per core."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Join this Dask cluster instead.")
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="OLD/report.json", help="Fail only on what is newly wrong."),
    ] = None,
    wait: Annotated[
        int,
        typer.Option(
            min=1, metavar="SECONDS", help="How long to wait for the scheduler or a worker."
        ),
    ] = 30,
    config_file: common.ConfigFile = None,
) -> None:
    """Test backends on a model zoo and on generated cases, on Dask. Run it again to resume."""
    from onert_core.campaign.file import read_campaign
    from onert_core.campaign.run import run_campaign
    from onert_core.report.campaign_baseline import Baseline
    from onert_core.report.campaign_files import HTML_NAME, JSON_NAME, JUNIT_NAME
    from onert_core.report.campaign_terminal import print_overview

    if scheduler is not None and workers:
        raise ConfigError("--workers starts a cluster and --scheduler joins one. Give one of them.")
    if scheduler is not None and not scheduler.strip():
        raise ConfigError("--scheduler is empty. Give an address such as tcp://HOST:8786.")
    described = read_campaign(file)
    if baseline and baseline.is_dir():
        baseline /= JSON_NAME
    report_files = [described.out / name for name in (HTML_NAME, JSON_NAME, JUNIT_NAME)]
    check_not_read(report_files, [file, baseline], 'Move that file out of "out".')
    earlier = Baseline.read(baseline) if baseline else None
    common.keep_hypothesis_out_of_the_working_folder()
    with common.progress_bar("Running tasks") as progress:
        overview, ran = run_campaign(described, scheduler or workers, earlier, wait, progress)
    print_overview(overview, described.out, common.console())
    reports = f"{described.out / HTML_NAME}, with {JSON_NAME} and {JUNIT_NAME}"
    print(printable(f"Tasks run now: {ran:,}; any others were stored. See {reports}."))
    raise typer.Exit(overview.exit_status)
