"""`onert-core conform`."""

from pathlib import Path
from typing import Annotated

import typer

from onert_core.cli import common
from onert_core.cli.destinations import check_destinations
from onert_core.plugin.definition import DEFINITION
from onert_core.util.errors import ConfigError
from onert_core.util.files import write_atomically


def conform(
    backend: Annotated[str, typer.Argument(metavar="NAME", help="The backend to test.")],
    ops: Annotated[
        list[str] | None,
        typer.Option("--op", metavar="OP[:DTYPE]", help="Test only these; * matches any letters."),
    ] = None,
    cases: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Cases per op and dtype; 200 to 500 by default."),
    ] = None,
    graphs: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Random graphs; 300 for a compiler by default."),
    ] = None,
    like: Annotated[
        list[Path] | None,
        typer.Option(metavar="MODEL ...", help="Test these models' layers and their neighbours."),
    ] = None,
    coverage: Annotated[
        bool, typer.Option("--coverage", help="Say what was covered, however many ops there are.")
    ] = False,
    seed: common.Seed = 0,
    reference: Annotated[
        str, typer.Option(metavar="NAME", help="The backend to compare with.")
    ] = DEFINITION,
    exact: common.Exact = False,
    known_failures: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ops and dtypes that are expected to fail.")
    ] = None,
    json: common.JsonFile = None,
    html: common.HtmlFile = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    repro: common.ReproFolder = None,
    isolate: common.Isolate = None,
    in_process: common.InProcess = False,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Isolate it, and give each case this long."),
    ] = None,
    config_file: common.ConfigFile = None,
) -> None:
    """Test a backend on generated cases for every op and dtype that it claims."""
    from onert_core.report.conform_terminal import print_conform
    from onert_core.util.json_file import write_json
    from onert_core.verify.conformance.suite import conform as run_suite

    models = like or []
    reports = [(json, "JSON"), (html, "HTML"), (junit, "XML")]
    check_destinations(reports, [known_failures, *models], repro)
    common.trace_crashes()
    common.keep_hypothesis_out_of_the_working_folder()
    with common.progress_bar("Testing") as progress:
        report = run_suite(
            backend,
            common.split_names(ops) if ops else None,
            cases=cases,
            graphs=graphs,
            like=models,
            seed=seed,
            reference=reference,
            known_failures=known_failures,
            repro=repro,
            isolate=_is_named(backend, isolate)
            or (common.is_third_party(backend) and not in_process),
            timeout=timeout,
            exact=exact,
            progress=progress,
        )
    print_conform(report, common.console(), all_coverage=coverage)
    if json:
        write_json(json, report.to_json())
    if html or junit:
        from onert_core.report.conform_files import conform_junit, conform_page

        for path, render in ((html, conform_page), (junit, conform_junit)):
            if path:
                write_atomically(path, render(report))
    raise typer.Exit(report.exit_status)


def _is_named(backend: str, isolate: list[str] | None) -> bool:
    names = [name.casefold() for name in common.split_names(isolate)]
    if len(names) == 1 and names != [backend.casefold()]:
        raise ConfigError(f"--isolate names {names[0]}, but the backend under test is {backend}.")
    return backend.casefold() in names
