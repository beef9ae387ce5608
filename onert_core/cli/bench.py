"""`onert-core bench` and `onert-core tune`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from onert_core import config
from onert_core.cli import common
from onert_core.cli.common import duration
from onert_core.cli.destinations import check_destinations
from onert_core.cli.explain import tally
from onert_core.cli.feeding import ModelInputs
from onert_core.cli.input_options import InputOptions
from onert_core.config.source import SettingsSource, backend_list
from onert_core.formats import read_model
from onert_core.inputs import Preparation
from onert_core.measure import whole
from onert_core.measure.bench import Job, Measurement, measure
from onert_core.measure.grouping import Group
from onert_core.measure.profile import Row
from onert_core.measure.tune import tune as search
from onert_core.util.errors import BackendError, ConfigError, Unsupported
from onert_core.util.exit_status import Exit
from onert_core.util.files import write_atomically
from onert_core.util.json_file import write_json
from onert_core.util.names import layer_path

_MOST_PROFILE_ROWS = 20
_FIGURES = ("time", "share", "GMAC/s", "of peak")
_FOR_TIMING = Preparation(guess_scaling=True)


def bench(
    model: common.ModelPath,
    backends: Annotated[
        list[str] | None,
        typer.Option("-b", "--backend", metavar="A[,B]", help="A backend or a list. Repeatable."),
    ] = None,
    *,
    chosen: InputOptions,
    select: common.Select = None,
    threads: common.Threads = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long to time each backend.")] = 1.0,
    profile: Annotated[bool, typer.Option(help="Show where the time goes, op by op.")] = True,
    json: common.JsonFile = None,
    config_file: common.ConfigFile = None,
) -> None:
    """Measure latency, spread, start-up and memory per backend, with a per-op profile."""
    opened = read_model(model)
    inputs = ModelInputs(opened, chosen)
    check_destinations([(json, "JSON")], [model, *inputs.files()])
    orders = [backend_list(order) for order in backends or ()]
    orders = orders or [config.resolve(package=opened.settings).backends]
    inputs.print_signature()
    arrays = inputs.load(_FOR_TIMING).runs[0]
    measured, status = {}, Exit.FINE
    for order in orders:
        name = ",".join(map(str, order))
        settings = {"backends": order, "select": select, "threads": threads, "check": False}
        try:
            with inputs.advising_on_shapes():
                job = Job(model, chosen.signature, settings, arrays, seconds, profile)
                measured[name] = measure(job)
        except (Unsupported, BackendError) as error:
            common.complain("error", f"{name}: {error}")
            failed = isinstance(error, BackendError)
            status = Exit.FAILED if failed else status or Exit.BAD_INPUT
    for name, result in measured.items():
        if len(result.profile) > 1:
            print(f"\nprofile of {name}:")
            _print_profile(result)
    if measured:
        print()
        _print_summary(measured)
    if json:
        write_json(
            json, {"model": str(model), "backends": {k: asdict(v) for k, v in measured.items()}}
        )
    raise typer.Exit(status)


def tune(
    model: common.ModelPath,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE.toml", help="The config file to write.")
    ],
    backends: common.Backends = None,
    *,
    chosen: InputOptions,
    threads: common.Threads = None,
    config_file: common.ConfigFile = None,
) -> None:
    """Time each op on each backend, and write the fastest placement as a config file."""
    opened = read_model(model)
    inputs = ModelInputs(opened, chosen)
    check_destinations([(output, "TOML")], [model, *inputs.files()])
    if output.name == "pyproject.toml":
        raise ConfigError(f"{output} is for a whole project. Write to a file such as fast.toml.")
    arguments = SettingsSource.of({"backends": backends, "threads": threads}, "the arguments")
    settings = config.resolve(arguments, opened.settings)
    names = [str(name) for name in settings.backends]
    inputs.print_signature()
    arrays = inputs.load(_FOR_TIMING).runs[0]
    with common.progress_bar("Timing ops") as progress, inputs.advising_on_shapes():
        plans = search(opened, chosen.signature, names, arrays, settings.threads, progress)
    rows = [(plan.title, duration(plan.seconds), len(plan.select)) for plan in plans]
    common.print_table(("placement", "time", "rules"), rows, numeric="time,rules")
    for warning in plans[0].warnings:
        common.complain("warning", warning)
    write_atomically(output, plans[0].to_toml(model.name, settings.threads))
    print(f"wrote {output}; use it with --config {output}")


def _print_summary(measured: dict[str, Measurement]) -> None:
    quickest = min(result.median for result in measured.values())
    header = ("backend", "median", "fastest", "spread", "ratio", "start-up", "memory", "placement")
    rows = [
        (
            name,
            duration(result.median),
            duration(result.fastest),
            f"{result.spread:.0%}",
            f"{result.median / quickest:.2f}",
            duration(result.start_up),
            "" if result.memory_bytes is None else f"{result.memory_bytes / 2**20:.0f} MiB",
            _placement(result),
        )
        for name, result in measured.items()
    ]
    common.print_table(header, rows, numeric=",".join(header[1:-1]))


def _placement(result: Measurement) -> str:
    if result.placement and result.placement[0].reason == whole.REASON:
        return f"the whole model in {result.placement[0].backend}"
    return tally(result.placement).removeprefix("ops: ")


def _print_profile(result: Measurement) -> None:
    rows = result.profile
    total = sum(row.seconds for row in rows) or 1
    for title, groups in (("op", result.by_op), ("module", result.by_module)):
        if 1 < len(groups) < len(rows):
            shown = groups[:_MOST_PROFILE_ROWS]
            cells = [(_short(g.name, 3), g.rows, *_figures(g, total)) for g in shown]
            common.print_table((title, "count", *_FIGURES), cells, ",".join(("count", *_FIGURES)))
            _print_rest(groups[len(shown) :])
            print()
    slowest = sorted(rows, key=lambda row: -row.seconds)
    one_backend = len({row.backend for row in rows}) == 1
    layers = [
        (
            "-".join(map(str, dict.fromkeys(row.indices[:1] + row.indices[-1:]))),
            _fused_ops(row) if one_backend else f"{_fused_ops(row)} on {row.backend}",
            _short(row.name, 2),
            row.shapes.replace(", ", ","),
            *_figures(row, total),
        )
        for row in slowest[:_MOST_PROFILE_ROWS]
    ]
    header = ("#", "ops", "layer", "shapes", *_FIGURES)
    common.print_table(header, layers, ",".join(("#", *_FIGURES)))
    _print_rest(slowest[len(layers) :])


def _fused_ops(row: Row) -> str:
    """A row without ops only copies results."""
    more = [f"{len(row.ops) - 3} more"] if len(row.ops) > 3 else []
    return " + ".join([*row.ops[:3], *more]) or "copy"


def _figures(item: Row | Group, total: float) -> tuple[str, ...]:
    return (
        duration(item.seconds),
        f"{item.seconds / total:.1%}",
        f"{item.macs_per_second / 1e9:.1f}" if item.macs_per_second else "",
        f"{item.share_of_peak:.0%}" if item.share_of_peak else "",
    )


def _short(name: str, parts: int) -> str:
    return "/".join(layer_path(name)[-parts:])


def _print_rest(rest: Sequence[Row | Group]) -> None:
    if rest:
        seconds = duration(sum(item.seconds for item in rest))
        print(f"and {len(rest)} more, {seconds} in all; --json lists them")
