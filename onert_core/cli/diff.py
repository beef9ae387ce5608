"""`onert-core diff`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from onert_core import config
from onert_core.cli import common
from onert_core.cli.destinations import check_destinations
from onert_core.cli.feeding import ModelInputs
from onert_core.cli.input_options import FileOptions, SampleOptions
from onert_core.formats import read_model
from onert_core.plugin.definition import DEFINITION
from onert_core.util.errors import ConfigError
from onert_core.util.files import write_atomically


def diff(
    model: common.ModelPath,
    backends: Annotated[
        list[str] | None,
        typer.Option("-b", "--backend", "--backends", metavar="NAME", help="A backend to judge."),
    ] = None,
    reference: Annotated[
        str, typer.Option(metavar="NAME", help="The backend that gives each op its inputs.")
    ] = DEFINITION,
    exact: common.Exact = False,
    *,
    chosen: SampleOptions,
    stream: common.Stream = False,
    dump: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="Judge tensors captured on a device: an .npz file, or a folder of .bin or .npy "
            "files. Repeat it for several runs.",
        ),
    ] = None,
    json: common.JsonFile = None,
    html: common.HtmlFile = None,
    repro: common.ReproFolder = None,
    isolate: common.Isolate = None,
    in_process: common.InProcess = False,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Isolate every backend, and give each op this long."),
    ] = None,
    files: FileOptions,
    config_file: common.ConfigFile = None,
) -> None:
    """Judge backends op by op, and tell faults from legal rounding."""
    from onert_core.report.diff_terminal import print_diff
    from onert_core.util.json_file import write_json
    from onert_core.verify.diff.api import default_samples
    from onert_core.verify.diff.api import diff as run_diff

    names = common.split_names(backends)
    if not names and not dump:
        raise ConfigError("name what to judge: -b NAME, or --dump PATH.")
    opened = read_model(model)
    inputs = ModelInputs(opened, chosen)
    check_destinations(
        [(json, "JSON"), (html, "HTML")], [model, *(dump or ()), *inputs.files()], repro
    )
    common.trace_crashes()
    isolated = [*(common.split_names(isolate) or config.resolve().isolate)]
    isolated += [name for name in names if common.is_third_party(name) and not in_process]
    given: Any = chosen.samples
    if chosen.inputs or chosen.shape:
        count = chosen.samples or default_samples(inputs.graph)
        given = inputs.load(files.preparation(guess_scaling=True), count).runs

    with common.progress_bar("Judging ops") as progress, inputs.advising_on_shapes():
        report = run_diff(
            opened,
            names,
            reference=reference,
            inputs=given,
            stream=stream or not chosen.inputs,
            seed=chosen.seed,
            signature=chosen.signature,
            dump=dump or None,
            repro=repro,
            isolate=isolated,
            timeout=timeout,
            exact=exact,
            progress=progress,
        )
    print_diff(report, common.console())
    if json:
        write_json(json, report.to_json())
    if html:
        from onert_core.report.diff_page import diff_page

        write_atomically(html, diff_page(report))
    raise typer.Exit(report.exit_status)
