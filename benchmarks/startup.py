"""Measure time and peak memory from opening a model to its first result. Needs Linux.

python benchmarks/startup.py MODEL ...
"""

import argparse
import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

REPEATS = 3

Cost = tuple[float, float]


def resident_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def cost(action: Callable[[], object]) -> Cost:
    """The call's time, and how far it raised the process's peak memory."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, started = resident_mib("VmRSS"), time.perf_counter()
    action()
    return time.perf_counter() - started, resident_mib("VmHWM") - before


def ours(model: Path) -> Cost:
    import onert_core as oc

    def first_result() -> None:
        runner = oc.Runner(model, threads=1)
        runner.run([np.zeros(value.shape, value.dtype) for value in runner.inputs])

    return cost(first_result)


def ours_after_imports(model: Path) -> Cost:
    """The first Runner of a process loads LLVM, the op specs and the file schema."""
    import onert_core as oc
    from onert_core.demo import MODEL

    oc.Runner(MODEL)
    return ours(model)


def litert(model: Path) -> Cost:
    from ai_edge_litert.interpreter import Interpreter

    def first_result() -> None:
        interpreter = Interpreter(str(model), num_threads=1)
        interpreter.allocate_tensors()
        for detail in interpreter.get_input_details():
            interpreter.set_tensor(detail["index"], np.zeros(detail["shape"], detail["dtype"]))
        interpreter.invoke()

    return cost(first_result)


def show(label: str, function: Callable[[Path], Cost], model: Path, repeats: int) -> None:
    costs = []
    for _ in range(repeats):
        with multiprocessing.get_context("spawn").Pool(1) as process:
            costs.append(process.apply(function, [model]))
    seconds, mib = np.min(costs, axis=0)
    print(f"| `{model.stem}` | {label} | {seconds:.2f} | {mib:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", type=Path)
    print("| Model | Start | Seconds | Peak MiB |\n|---|---|--:|--:|")
    for model in parser.parse_args().models:
        for label, function in (("with imports", ours), ("after imports", ours_after_imports)):
            with tempfile.TemporaryDirectory() as cache:
                os.environ["ONERT_CORE_CACHE_DIR"] = cache
                show(f"cold, {label}", function, model, repeats=1)
                show(f"cached, {label}", function, model, REPEATS)
        show("LiteRT, after imports", litert, model, REPEATS)


if __name__ == "__main__":
    main()
