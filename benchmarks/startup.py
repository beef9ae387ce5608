"""From opening a model to its first result, in a new process: time and peak memory. Needs Linux.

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


def resident_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def cost(action: Callable[[], object]) -> tuple[float, float]:
    """Its seconds, and the most memory that the process held beyond what it had before."""
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, started = resident_mib("VmRSS"), time.perf_counter()
    action()
    return time.perf_counter() - started, resident_mib("VmHWM") - before


def ours(model: Path) -> tuple[float, float]:
    import onert_core as oc

    def first_result() -> None:
        runner = oc.Runner(model, threads=1)
        runner.run([np.zeros(value.shape, value.dtype) for value in runner.inputs])

    return cost(first_result)


def ours_after_imports(model: Path) -> tuple[float, float]:
    """The first Runner of a process imports LLVM, the op specs and the file schema."""
    import onert_core as oc
    from onert_core.demo import MODEL

    oc.Runner(MODEL)
    return ours(model)


def litert(model: Path) -> tuple[float, float]:
    from ai_edge_litert.interpreter import Interpreter

    def first_result() -> None:
        interpreter = Interpreter(str(model), num_threads=1)
        interpreter.allocate_tensors()
        for detail in interpreter.get_input_details():
            interpreter.set_tensor(detail["index"], np.zeros(detail["shape"], detail["dtype"]))
        interpreter.invoke()

    return cost(first_result)


def in_new_process(function: Callable[[Path], tuple[float, float]], model: Path) -> list[float]:
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return list(process.apply(function, (model,)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", type=Path)
    print("| Model | Start | Seconds | Peak MiB |\n|---|---|--:|--:|")
    for model in parser.parse_args().models:
        for label, function, repeats, is_cold in (
            ("cold", ours, 1, True),
            ("cached", ours, REPEATS, False),
            ("cached, after imports", ours_after_imports, REPEATS, False),
            ("LiteRT, after imports", litert, REPEATS, False),
        ):
            if is_cold:
                cache = tempfile.TemporaryDirectory()
                os.environ["ONERT_CORE_CACHE_DIR"] = cache.name
            seconds, mib = np.min([in_new_process(function, model) for _ in range(repeats)], axis=0)
            print(f"| `{model.stem}` | {label} | {seconds:.3f} | {mib:.1f} |", flush=True)


if __name__ == "__main__":
    main()
