"""Time the first run at each new sequence length, and later runs, against ONNX Runtime.

python benchmarks/lengths.py MODEL.onnx

Each input of the model must have the shape [batch, length], as a text encoder's inputs do.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

import onert_core as oc

LENGTHS = range(17, 128, 5)


def milliseconds(run: Callable[..., object], runner: oc.Runner) -> list[float]:
    """The median over all lengths of the first run's time, and that of the second run's."""
    times = []
    for length in LENGTHS:
        feeds = {value.name: np.ones((1, length), value.dtype) for value in runner.inputs}
        for _ in range(2):
            started = time.perf_counter()
            run(feeds)
            times.append(1e3 * (time.perf_counter() - started))
    return np.median(np.reshape(times, (-1, 2)), axis=0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    model, rows = parser.parse_args().model, {}
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ONERT_CORE_CACHE_DIR"] = cache
        for label in ("Ours, with an empty cache", "Ours, with these lengths in the cache"):
            runner = oc.Runner(model, threads=1)
            rows[label] = milliseconds(runner.run, runner)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(model, options)
    rows["ONNX Runtime"] = milliseconds(partial(peer.run, None), runner)
    print("| Runtime | First run, ms | Second run, ms |\n|---|--:|--:|")
    for label, (first, second) in rows.items():
        print(f"| {label} | {first:.1f} | {second:.1f} |")


if __name__ == "__main__":
    main()
