"""Measure memory growth over many runs and Runners, time per op count, and import time.

python benchmarks/scaling.py
"""

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.formats import write_model
from onert_core.inputs import random_inputs
from onert_core.plugin import registry
from onert_core.spec.nodes import make_node


def resident_mib() -> float:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def growth(action: Callable[[], object], times: int) -> float:
    for _ in range(5):
        action()
    before = resident_mib()
    for _ in range(times):
        action()
    return resident_mib() - before


def chain(length: int) -> bytes:
    value, nodes = oc.Value.of("float32", (1, 64)), []
    for position in range(length):
        operand = oc.Value.of("float32", (64,), data=np.full(64, 1 + position / 2**20))
        spec = registry.find_spec(("ADD", "MAXIMUM", "SUB")[position % 3])
        nodes.append(make_node(spec(), [value, operand]))
        (value,) = nodes[-1].outputs
    return write_model(oc.Graph.cut(nodes))


def open_and_run(model: bytes | Path, backends: list[str] | None = None) -> float:
    started = time.perf_counter()
    runner = oc.Runner(model, backends)
    runner.run(random_inputs(runner.inputs))
    return time.perf_counter() - started


def cold(model: bytes, backend: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        os.environ["ONERT_CORE_CACHE_DIR"] = empty
        return open_and_run(model, [backend])


def import_seconds(module: str) -> float:
    code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9))


def main() -> None:
    runner = oc.Runner(MODEL)
    arrays = random_inputs(runner.inputs)
    print(f"20,000 runs: {growth(lambda: runner.run(arrays), 20_000):+.2f} MiB")
    print(f"200 openings: {growth(lambda: open_and_run(MODEL), 200):+.2f} MiB")
    models = chain(1_000), chain(10_000)
    for backend in ("cpu_llvm", "cpu_numpy"):
        short, long = (min(cold(model, backend) for _ in range(2)) for model in models)
        print(f"{backend}: 1,000 ops {short:.2f} s, 10,000 ops {long:.2f} s, {long / short:.1f}x")
    ours, numpy = import_seconds("onert_core"), import_seconds("numpy")
    print(f"import: {ours * 1e3:.0f} ms, NumPy {numpy * 1e3:.0f} ms, {ours / numpy:.2f}x")


if __name__ == "__main__":
    main()
