"""Measure one order of backends in a fresh process, so that nothing else affects its figures."""

import os
import pickle
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from onert_core import config
from onert_core.config.source import SettingsSource
from onert_core.dtypes import Array
from onert_core.formats import read_model
from onert_core.ir.graph import Graph
from onert_core.measure import clock
from onert_core.measure.grouping import Group, by_module, by_op
from onert_core.measure.profile import Row, profile
from onert_core.measure.whole import compile_whole, whole_runtime
from onert_core.runtime.placement import Placement
from onert_core.runtime.runner import Runner, entry_point
from onert_core.util.errors import Crashed, Error, picklable
from onert_core.util.exit_status import Exit
from onert_core.util.processes import describe_exit, start_python


@dataclass(frozen=True)
class Job:
    model: Path
    signature: str | None
    settings: Mapping[str, Any]
    arrays: Sequence[Array]
    seconds: float
    with_profile: bool


@dataclass(frozen=True)
class Measurement:
    """Times are in seconds."""

    median: float
    fastest: float
    spread: float
    """The distance from the 10th to the 90th percentile, as a share of the median."""
    runs: int
    start_up: float
    """The time from opening the model to its first result, including the backends' imports."""
    memory_bytes: int | None
    """Peak resident memory, including worker processes but not the core's own imports."""
    placement: list[Placement]
    profile: list[Row] = field(default_factory=list)
    by_op: list[Group] = field(default_factory=list)
    by_module: list[Group] = field(default_factory=list)


def measure(job: Job) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        exchange.write_bytes(pickle.dumps(job))
        # A process pool could not stop a long job on Ctrl-C, nor name the signal that killed it.
        child = start_python(__name__, exchange)
        try:
            child.wait()
        finally:  # on Ctrl-C, subprocess.run would not wait for the child that it kills
            child.kill()
            child.wait()
        if child.returncode == Exit.INTERRUPTED:
            raise KeyboardInterrupt
        if child.returncode:
            raise Crashed(f"the measuring process {describe_exit(child.returncode)}.")
        answer = pickle.loads(exchange.read_bytes())
    if isinstance(answer, Error):
        raise answer
    return answer


def main(path: str) -> None:
    """The measuring process. It reads its job from the file, and writes its answer there."""
    exchange = Path(path)
    try:
        answer: object = _measure_here(pickle.loads(exchange.read_bytes()))
    except Error as error:
        answer = picklable(error)
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
    exchange.write_bytes(pickle.dumps(answer))


def _measure_here(job: Job) -> Measurement:
    before, started = _peak_memory(), time.perf_counter()
    run, placement, is_whole = _start(job)
    start_up = time.perf_counter() - started
    after = _peak_memory()
    taken = clock.samples(run, job.seconds)
    low, median, high = np.percentile(taken, [10, 50, 90]).tolist()
    rows = []
    if job.with_profile and not is_whole:
        rows = profile(*_read(job), job.arrays, job.seconds)
    memory = after - before if before else None
    times = median, min(taken), (high - low) / median, len(taken), start_up
    return Measurement(*times, memory, placement, rows, by_op(rows), by_module(rows))


def _start(job: Job) -> tuple[Callable[[], object], list[Placement], bool]:
    """Open the model and run it once. Also say whether another runtime has taken it whole."""
    arrays = list(job.arrays)
    runtime = whole_runtime(config.resolve(SettingsSource.of(job.settings, "the arguments")))
    if runtime and (whole := compile_whole(runtime, *_read(job), arrays)):
        return partial(whole[0], *arrays), whole[1], True
    runner = Runner(job.model, signature=job.signature, **job.settings)
    runner.run(arrays)
    return partial(runner.run, arrays), runner.placement, False


def _read(job: Job) -> tuple[Graph, config.Settings]:
    model = read_model(job.model)
    settings = config.resolve(SettingsSource.of(job.settings, "the arguments"), model.settings)
    return entry_point(model, job.signature)[0], settings


def _peak_memory() -> int:
    """The peak memory of this process and its workers, in bytes. It is 0 without /proc."""
    peaks, children = {}, defaultdict(list)
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            fields = dict(line.split(":", 1) for line in status.read_text().splitlines())
        except (OSError, ValueError):
            continue
        peaks[int(fields["Pid"])] = int(fields.get("VmHWM", "0").split()[0]) << 10
        children[int(fields["PPid"])].append(int(fields["Pid"]))
    # A worker is forked from a launcher and shares its pages, so the launcher is not counted.
    workers = [pid for child in children[os.getpid()] for pid in children[child] or [child]]
    return sum(peaks.get(pid, 0) for pid in (os.getpid(), *workers))
