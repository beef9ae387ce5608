"""`onert-core run`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from onert_core import config
from onert_core.cli import common, outputs
from onert_core.cli.explain import tally
from onert_core.config.source import SettingsSource
from onert_core.dtypes import Array
from onert_core.formats import read_model
from onert_core.ir.graph import Value
from onert_core.runtime.runner import Runner, entry_point
from onert_core.util.files import write_npz


def run(
    model: common.ModelPath,
    inputs: common.Inputs = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="OUT.npz", help="Save the outputs.")
    ] = None,
    backends: common.Backends = None,
    select: common.Select = None,
    check: common.CheckWith = None,
    threads: common.Threads = None,
    signature: common.SignatureName = None,
    isolate: common.Isolate = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Class names, one per line.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Classes to show.")] = 5,
    dump: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="Save every tensor, for diff --dump.")
    ] = None,
    seed: common.Seed = 0,
    resize: common.ResizeMode = "stretch",
    mean: common.Mean = None,
    std: common.Std = None,
    quantize: common.Quantize = False,
    sample_rate: common.SampleRate = None,
    config_file: common.ConfigFile = None,
) -> None:
    """Run a model and summarise its outputs."""
    common.check_destinations([output, dump], [model, labels, *(inputs or ())])
    common.trace_crashes()
    opened = read_model(model)
    graph, input_values, output_values = entry_point(opened, signature)
    class_names = outputs.find_labels(model, labels, output_values)
    how = common.preparation(model, resize, mean, std, quantize, sample_rate)
    runs = common.gather_inputs(input_values, graph, inputs, seed, how)
    runner = Runner(opened, backends, select, check, threads, signature, isolate=isolate)

    saved: dict[str, Array] = {}
    for number, arrays in enumerate(runs):
        started = time.perf_counter()
        results = runner.run(arrays)
        elapsed = common.duration(time.perf_counter() - started)
        print(
            f"run {number + 1} of {len(runs)}: {elapsed}" if len(runs) > 1 else f"ran in {elapsed}"
        )
        for position, (value, array) in enumerate(zip(output_values, results, strict=True)):
            outputs.print_output(position, value, array, class_names[position], top)
        prefix = f"run{number}/" * (len(runs) > 1)
        saved |= {prefix + key: a for key, a in zip(_keys(output_values), results, strict=True)}
    print(tally(runner.placement))
    if output:
        write_npz(output, saved)
        print(f"wrote {output}")
    if dump:
        from onert_core.verify.diff.dump import write_dump

        arguments = {"backends": backends, "select": select, "isolate": isolate}
        settings = config.resolve(SettingsSource.of(arguments, "the arguments"), opened.settings)
        write_dump(dump, graph, settings.selector(), runs[0])
        print(f"wrote {dump}" + ", with the tensors of the first run" * (len(runs) > 1))


def _keys(values: Sequence[Value]) -> list[str]:
    """The outputs' names where those tell them apart."""
    names = [value.name for value in values]
    distinct = all(names) and len(set(names)) == len(names)
    return names if distinct else [f"output{position}" for position in range(len(values))]
