"""`onert-core demo`."""

import importlib.util
from functools import partial

import numpy as np
import typer

from onert_core import ops
from onert_core.cli import common
from onert_core.cli.explain import print_placement
from onert_core.config.select import DEFAULT_ORDER
from onert_core.demo import MODEL, faulty
from onert_core.inputs import random_inputs
from onert_core.measure import clock
from onert_core.plugin.definition import DEFINITION
from onert_core.runtime.runner import Runner
from onert_core.runtime.scope import use
from onert_core.util.errors import Mismatch
from onert_core.util.exit_status import Exit

_OPTIONAL = {"cpu_torch": ("torch", "torch"), "litert": ("ai_edge_litert", "litert")}
"""Backends with the module that each needs and the extra that installs it."""


def demo(config_file: common.ConfigFile = None) -> None:
    """Run a small quantized CNN on each backend, compare them, and catch a faulty kernel."""
    present = [name for name, (module, _) in _OPTIONAL.items() if importlib.util.find_spec(module)]
    backends = [*DEFAULT_ORDER, *present]

    _heading("1. A small int8 CNN is placed on backends")
    print_placement(Runner(MODEL, DEFAULT_ORDER).placement)
    _heading("2. Each backend runs it")
    _print_times(backends)
    for name, (_, extra) in _OPTIONAL.items():
        if name not in present:
            print(f'{name} is not installed: the extra "{extra}" installs it.')
    _heading(f"3. Each op is judged alone against {DEFINITION}")
    agreed = _print_comparison([name for name in backends if name != DEFINITION])
    _heading("4. A faulty kernel is caught: it reads its first input twice")
    if not (_catch_fault() and agreed):
        raise typer.Exit(Exit.FAILED)
    print("\nNext: onert-core diff MODEL -b NAME, or onert-core new-backend NAME.")


def _heading(text: str) -> None:
    common.console().print(f"\n{text}", style="bold")


def _print_times(backends: list[str]) -> None:
    times = {}
    for name in backends:
        runner = Runner(MODEL, [name], check=False)
        times[name] = clock.best(partial(runner.run, random_inputs(runner.inputs)), 0.2)
    rows = [
        (
            name,
            common.duration(seconds),
            f"{seconds / min(times.values()):.1f}x",
            "with the round trip to its worker process" if name == "litert" else "",
        )
        for name, seconds in times.items()
    ]
    common.print_table(("backend", "per run", "ratio", ""), rows, numeric="per run,ratio")


def _print_comparison(backends: list[str]) -> bool:
    from onert_core.report.style import styled
    from onert_core.verify.diff.api import diff

    report = diff(MODEL, backends)
    rows = [
        (found[0].index, found[0].op, *(styled(op.verdict) for op in found))
        for found in zip(*(findings.ops for findings in report.backends.values()), strict=True)
    ]
    common.print_table(("#", "op", *report.backends), rows, numeric="#")
    return report.passed


def _catch_fault() -> bool:
    a, b = np.array([7, 3_000_000_000, -4]), np.array([2, 1, 5])
    print('with oc.use(backends=[faulty], check="cpu_numpy"):')
    print(f"    oc.ops.squared_difference({a.tolist()}, {b.tolist()})  # int64")
    try:
        with use(backends=[faulty], check=DEFINITION):
            ops.squared_difference(a, b)
    except Mismatch as mismatch:
        print(f"oc.Mismatch: {mismatch}")
        return True
    print("The fault went unnoticed.")
    return False
