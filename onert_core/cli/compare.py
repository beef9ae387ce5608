"""`onert-core compare`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from onert_core.cli import common
from onert_core.cli.destinations import check_destinations
from onert_core.cli.feeding import ModelInputs
from onert_core.cli.input_options import FileOptions, SampleOptions
from onert_core.formats import read_model
from onert_core.runtime.runner import entry_point
from onert_core.util.errors import ConfigError
from onert_core.util.exit_status import Exit
from onert_core.util.files import write_atomically


def _relative_error(value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise typer.BadParameter("give a relative error, such as 0.05.")
    return value


def compare(
    model_a: Annotated[Path, typer.Argument(metavar="MODEL_A", help="The original model.")],
    model_b: Annotated[
        Path, typer.Argument(metavar="MODEL_B", help="Its quantized or converted version.")
    ],
    *,
    chosen: SampleOptions,
    limit: Annotated[
        float | None,
        typer.Option(
            metavar="ERROR",
            callback=_relative_error,
            help="Exit with 1 if an output's relative error is above this.",
        ),
    ] = None,
    target: Annotated[
        float | None,
        typer.Option(
            metavar="ERROR",
            callback=_relative_error,
            help="Find layers that, left in float, bring the relative error within this.",
        ),
    ] = None,
    keep_float: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write those layers as JSON for MODEL_A's quantizer."),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Class names, one per line.")
    ] = None,
    json: common.JsonFile = None,
    html: common.HtmlFile = None,
    files: FileOptions,
    config_file: common.ConfigFile = None,
) -> None:
    """Find the layer that a quantizer or a converter spoilt."""
    from onert_core.cli.labels import find_labels
    from onert_core.report.compare_terminal import print_comparison
    from onert_core.util.json_file import write_json
    from onert_core.verify.compare.api import compare_models, signature_for
    from onert_core.verify.compare.exclusions import exclusion_file
    from onert_core.verify.compare.samples import RANDOM_NOTE, Inputs

    if keep_float and target is None:
        raise ConfigError("--keep-float needs the error to aim for, as in --target 0.1.")
    a, b = read_model(model_a), read_model(model_b)
    signature = chosen.signature
    inputs = ModelInputs(a, replace(chosen, signature=signature_for(a, b, signature)))
    check_destinations(
        [(json, "JSON"), (html, "HTML"), (keep_float, "JSON")],
        [model_a, model_b, labels, *inputs.files()],
    )
    outputs = entry_point(b, signature_for(b, a, signature))[2]
    names = find_labels(model_b, labels, outputs)
    how = files.preparation()
    given: Inputs = chosen.inputs or chosen.samples
    if chosen.shape:
        given = inputs.load(how, chosen.samples or 1).runs
    with common.progress_bar("Comparing") as progress, inputs.advising_on_shapes():
        report = compare_models(
            a, b, given, target, chosen.seed, signature, how, lambda done: progress(done, done + 1)
        )
    report.limit = limit
    if chosen.shape:
        report.notes.insert(0, RANDOM_NOTE)
    print_comparison(report, names, common.console())
    if json:
        write_json(json, report.to_json())
    if html:
        from onert_core.report.compare_page import compare_page

        write_atomically(html, compare_page(report))
    if keep_float and report.float_layers:
        write_atomically(keep_float, exclusion_file(report.float_layers))
    raise typer.Exit(Exit.FINE if report.passed else Exit.FAILED)
