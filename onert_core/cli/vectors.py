"""`onert-core vectors`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from onert_core.cli import common
from onert_core.cli.destinations import check_destinations, check_not_read
from onert_core.cli.feeding import ModelInputs
from onert_core.cli.input_options import FileOptions, SampleOptions
from onert_core.cli.parsing import option_names
from onert_core.formats import read_model
from onert_core.runtime.feeds import bind
from onert_core.util.errors import ConfigError, located
from onert_core.util.files import write_atomically
from onert_core.util.wording import counted, printable

if TYPE_CHECKING:
    from onert_core.verify.vectors.manifest import Manifest

_DEFAULT_CASES = 200

_FOR_A_MODEL = {"model", "stream", *option_names(SampleOptions), *option_names(FileOptions)}
_FOR_WRITING = {"out", "file_format", "seed"}
_OPTIONS = {
    "--check": {"check", "exact", "json", "html"},
    "--op": {"ops", "cases", *_FOR_WRITING},
    "a model": {*_FOR_A_MODEL, *_FOR_WRITING},
}
"""The parameters that each of the command's three uses takes, besides -b and --config."""


def vectors(
    context: typer.Context,
    model: Annotated[
        Path | None, typer.Argument(metavar="[MODEL]", help="Write a case for each of its ops.")
    ] = None,
    ops: Annotated[
        list[str] | None,
        typer.Option("--op", metavar="OP[:DTYPE]", help="Write generated cases of this op."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="DIR", help="The folder to write.")
    ] = None,
    file_format: Annotated[
        Literal["bin", "c", "hex"],
        typer.Option("--format", help="Raw files, C headers, or text for $readmemh."),
    ] = "bin",
    cases: Annotated[
        int, typer.Option(min=1, metavar="N", help="Generated cases per op and dtype.")
    ] = _DEFAULT_CASES,
    check: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Judge the results in this folder.")
    ] = None,
    backend: Annotated[
        str | None,
        typer.Option(
            "-b",
            "--backend",
            metavar="NAME",
            help="Apply the declarations of this backend or [numerics] table.",
        ),
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Require the expected bits.")] = False,
    json: common.JsonFile = None,
    html: common.HtmlFile = None,
    *,
    chosen: SampleOptions,
    stream: common.Stream = False,
    files: FileOptions,
    config_file: common.ConfigFile = None,
) -> None:
    """Write test vectors for a device or a testbench, and judge the results that come back."""
    from onert_core.runtime.declared import DUMP
    from onert_core.verify.diff.api import default_samples
    from onert_core.verify.vectors import sources
    from onert_core.verify.vectors.manifest import MANIFEST, Manifest
    from onert_core.verify.vectors.write import writing_vectors

    if not (check or ops or model):
        raise ConfigError("give MODEL -o DIR, or --op OP -o DIR, or --check DIR.")
    _refuse_other_options(context, "--check" if check else "--op" if ops else "a model")
    if check:
        raise typer.Exit(_check(check, backend, exact, json, html))
    if out is None:
        raise ConfigError("name the folder to write: -o DIR.")
    if model is None:
        cells = sources.cells_of(ops or ())
        manifest = Manifest(", ".join(ops or ()), file_format, backend or DUMP, 1)
        with writing_vectors(out, manifest, file_format) as writer:
            sources.add_generated_calls(writer.add, cells, cases, chosen.seed)
        _print_summary(manifest, out)
        return

    opened = read_model(model)
    inputs = ModelInputs(opened, chosen)
    inputs.print_signature()
    count = chosen.samples or default_samples(inputs.graph)
    loaded = inputs.load(files.preparation(guess_scaling=True), count)
    runs = [bind(inputs.values, arrays) for arrays in loaded.runs]
    if (out / MANIFEST).exists():
        earlier = [out / path for path in Manifest.read(out).checksums]
        check_not_read(earlier, [model, *inputs.files()], "Give -o another folder.")
    manifest = Manifest(model.name, file_format, backend or DUMP, len(runs))
    with (
        writing_vectors(out, manifest, file_format) as writer,
        inputs.advising_on_shapes(),
        located(opened.source),
    ):
        manifest.notes = sources.add_model_calls(
            writer.add, inputs.graph, runs, stream or not chosen.inputs
        )
    _print_summary(manifest, out)


def _refuse_other_options(context: typer.Context, use: str) -> None:
    others = set().union(*_OPTIONS.values()) - _OPTIONS[use]
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        if parameter.name in others and source and source.name == "COMMANDLINE":
            given = "a model" if parameter.name == "model" else parameter.opts[0]
            raise ConfigError(f"{given} cannot go with {use}.")


def _print_summary(manifest: "Manifest", out: Path) -> None:
    skipped = Counter((case.op, case.skipped) for case in manifest.cases if case.skipped)
    lines = [f"Wrote {counted(len(manifest.written), 'case')} to {out}.", *manifest.notes]
    lines += [f"Skipped {n} {op}: {why.rstrip('.')}." for (op, why), n in skipped.items()]
    result = "output0.hex" if manifest.file_format == "hex" else "output0.bin"
    lines.append(f"Save each case's result in its folder as {result}, and then run:")
    print(*map(printable, lines), sep="\n")
    print(printable(f"  onert-core vectors --check {shlex.quote(str(out))}"))


def _check(
    folder: Path, backend: str | None, exact: bool, json: Path | None, html: Path | None
) -> int:
    from onert_core.report.diff_page import diff_page
    from onert_core.report.diff_terminal import print_diff
    from onert_core.util.json_file import write_json
    from onert_core.verify.vectors.check import check_vectors
    from onert_core.verify.vectors.manifest import MANIFEST, Manifest, results_in

    read = [folder / path for path in (Path(MANIFEST), *Manifest.read(folder).checksums)]
    check_destinations([(json, "JSON"), (html, "HTML")], [*read, *results_in(folder)])
    with common.progress_bar("Judging cases") as progress:
        report = check_vectors(folder, backend, exact, progress)
    print_diff(report, common.console())
    if json:
        write_json(json, report.to_json())
    if html:
        write_atomically(html, diff_page(report))
    return report.exit_status
