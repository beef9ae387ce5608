"""`onert-core run`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from onert_core import config
from onert_core.cli import common, outputs
from onert_core.cli.destinations import check_destinations
from onert_core.cli.explain import tally
from onert_core.cli.feeding import ModelInputs
from onert_core.cli.input_options import FileOptions, InputOptions
from onert_core.cli.labels import find_labels
from onert_core.config.source import SettingsSource
from onert_core.dtypes import Array
from onert_core.formats import read_model
from onert_core.ir.graph import Value
from onert_core.runtime.runner import Runner
from onert_core.util.files import write_npz
from onert_core.util.wording import printable


def run(
    model: common.ModelPath,
    *,
    chosen: InputOptions,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="OUT.npz", help="Save the outputs.")
    ] = None,
    backends: common.Backends = None,
    select: common.Select = None,
    check: common.CheckWith = None,
    threads: common.Threads = None,
    isolate: common.Isolate = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Class names, one per line.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Classes to show.")] = 5,
    dump: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="Save every tensor, for diff --dump.")
    ] = None,
    stream: common.Stream = False,
    files: FileOptions,
    config_file: common.ConfigFile = None,
) -> None:
    """Run a model and summarise its outputs."""
    opened = read_model(model)
    inputs = ModelInputs(opened, chosen)
    check_destinations([(output, "npz"), (dump, "npz")], [model, labels, *inputs.files()])
    common.trace_crashes()
    class_names = find_labels(model, labels, inputs.outputs)
    inputs.print_signature()
    loaded = inputs.load(files.preparation())
    by_name = len(loaded.runs) > 1 or inputs.has_folder

    saved: dict[str, Array] = {}
    with inputs.advising_on_shapes():
        runner = Runner(opened, backends, select, check, threads, chosen.signature, isolate=isolate)
        for number, (name, arrays) in enumerate(zip(loaded.names, loaded.runs, strict=True)):
            if number and not stream:
                runner.reset()
            started = time.perf_counter()
            results = runner.run(arrays)
            elapsed = common.duration(time.perf_counter() - started)
            print(f"{printable(name)}: ran in {elapsed}" if by_name else f"ran in {elapsed}")
            for position, (value, array) in enumerate(zip(inputs.outputs, results, strict=True)):
                outputs.print_output(position, value, array, class_names[position], top)
            for key, array in zip(_keys(inputs.outputs), results, strict=True):
                saved[f"{name}/{key}" if by_name else key] = array
    print(tally(runner.placement))
    if output:
        write_npz(output, saved)
        print(f"wrote {output}")
    if dump:
        from onert_core.verify.diff.dump import write_dump

        arguments = {"backends": backends, "select": select, "isolate": isolate}
        settings = config.resolve(SettingsSource.of(arguments, "the arguments"), opened.settings)
        write_dump(dump, inputs.graph, settings, loaded.runs[0])
        which = ", with the tensors of the first run" if len(loaded.runs) > 1 else ""
        print(f"wrote {dump}{which}")


def _keys(values: Sequence[Value]) -> list[str]:
    """The outputs' names or, if those are not distinct, `output0` and so on."""
    names = [value.name for value in values]
    distinct = all(names) and len(set(names)) == len(names)
    return names if distinct else [f"output{position}" for position in range(len(values))]
