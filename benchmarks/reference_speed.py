"""Time cpu_numpy against LiteRT's reference kernels, on models where those need over 10 ms.

python benchmarks/reference_speed.py MODEL_OR_FOLDER ... [-b cpu_numpy]
"""

import os

# LiteRT's reference kernels have one thread, so BLAS gets one. Set it before BLAS loads.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import onert_core as oc

LEAST_SECONDS = 0.010


def seconds(run: Callable[[], object]) -> float:
    """CPU time. Other load on the machine affects it less than wall time."""
    started = time.process_time()
    run()
    return time.process_time() - started


def seeded_input(rng: np.random.Generator, shape: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind in "SUO":
        return np.full(shape, b"a fine film")
    if dtype.kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    # Wide integers are mostly indices, which must stay in range.
    return rng.integers(0, 128 if dtype.itemsize < 4 else 2, shape).astype(dtype)


def measure(model: Path, backend: str, rounds: int) -> tuple[float, float] | None:
    """The best times of the backend and of LiteRT, or None if LiteRT needs under 10 ms."""
    litert = Interpreter(
        str(model), num_threads=1, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    litert.allocate_tensors()
    rng, details = np.random.default_rng(0), litert.get_input_details()
    arrays = [seeded_input(rng, detail["shape"], np.dtype(detail["dtype"])) for detail in details]

    def run_litert() -> None:
        for detail, array in zip(details, arrays, strict=True):
            litert.set_tensor(detail["index"], array)
        litert.invoke()

    if seconds(run_litert) < LEAST_SECONDS:
        return None
    runner = oc.Runner(model, backends=[backend], threads=1)
    runner.run(arrays)
    turns = [(seconds(lambda: runner.run(arrays)), seconds(run_litert)) for _ in range(rounds)]
    ours, theirs = map(min, zip(*turns, strict=True))
    return (ours, theirs) if theirs >= LEAST_SECONDS else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("-b", "--backend", default="cpu_numpy")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    ratios = []
    for path in arguments.paths:
        for model in sorted(path.rglob("*.tflite")) if path.is_dir() else [path]:
            try:
                with ProcessPoolExecutor(1) as process:  # some models crash LiteRT
                    job = process.submit(measure, model, arguments.backend, arguments.rounds)
                    times = job.result()
            except oc.Error:
                raise
            except (BrokenProcessPool, RuntimeError, ValueError):
                print(f"{model.name}: LiteRT's reference cannot run it", file=sys.stderr)
                continue
            if times:
                ours, theirs = times
                ratios.append(ours / theirs)
                row = f"{ours * 1e3:7.1f} ms, LiteRT {theirs * 1e3:7.1f} ms, ratio {ratios[-1]:.2f}"
                print(f"{model.name:60} {row}", flush=True)
    if not ratios:
        sys.exit("No model takes LiteRT's reference kernels over 10 ms.")
    mean = statistics.geometric_mean(ratios)
    print(f"{len(ratios)} models: geometric mean {mean:.2f}, worst {max(ratios):.2f}")
    sys.exit(max(ratios) > 1)


if __name__ == "__main__":
    main()
