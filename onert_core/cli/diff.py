"""`onert-core diff`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from onert_core import config
from onert_core.cli import common, feeding
from onert_core.cli.destinations import check_destinations
from onert_core.formats import read_model
from onert_core.judge.real import DEFINITION
from onert_core.runtime.runner import entry_point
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
    inputs: common.Inputs = None,
    samples: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Random inputs: 1, or 3 for a model with state."),
    ] = None,
    stream: common.Stream = False,
    seed: common.Seed = 0,
    shape: common.Shapes = None,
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
    signature: common.SignatureName = None,
    isolate: common.Isolate = None,
    in_process: common.InProcess = False,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Isolate every backend, and give each op this long."),
    ] = None,
    resize: common.ResizeMode = "stretch",
    pixels: common.PixelScaling = None,
    mean: common.Mean = None,
    std: common.Std = None,
    quantize: common.Quantize = False,
    sample_rate: common.SampleRate = None,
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
    if inputs and samples:
        raise ConfigError("--samples counts random inputs, so it cannot go with -i.")
    opened = read_model(model)
    options = feeding.InputOptions(opened, signature, inputs, shape, seed)
    check_destinations(
        [(json, "JSON"), (html, "HTML")], [model, *(dump or ()), *options.files()], repro
    )
    common.trace_crashes()
    isolated = [*(common.split_names(isolate) or config.resolve().isolate)]
    isolated += [name for name in names if common.is_outside(name) and not in_process]
    given: Any = samples
    if inputs or shape:
        how = feeding.preparation(resize, pixels, mean, std, quantize, sample_rate)
        count = samples or default_samples(entry_point(opened, signature)[0])
        given = options.load(replace(how, guess_scaling=True), count).runs

    with common.progress_bar("Judging ops") as progress, options.advising_on_shapes():
        report = run_diff(
            opened,
            names,
            reference=reference,
            inputs=given,
            stream=stream or not inputs,
            seed=seed,
            signature=signature,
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
