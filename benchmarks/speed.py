"""Time models against LiteRT with XNNPACK, from arrays in to arrays out, and print a table.

python benchmarks/speed.py MODEL_OR_FOLDER ... [--threads 2] [--families INDEX.json]
"""

import argparse
import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import onert_core as oc
from onert_core.inputs import random_inputs

ROUNDS, ROUND_SECONDS = 6, 0.1
WORST_RATIO, CALL_SECONDS = 1.25, 2e-6

Arrays = list[np.ndarray]


def xnnpack(model: Path, threads: int) -> Callable[[Arrays], Arrays]:
    interpreter = Interpreter(str(model), num_threads=threads)
    interpreter.allocate_tensors()
    inputs = [detail["index"] for detail in interpreter.get_input_details()]
    outputs = [detail["index"] for detail in interpreter.get_output_details()]

    def run(arrays: Arrays) -> Arrays:
        for index, array in zip(inputs, arrays):  # noqa: B905  (strict would slow the peer)
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return run


def best_seconds(run: Callable[[Arrays], Arrays], feeds: Sequence[Arrays]) -> float:
    best, deadline = float("inf"), time.perf_counter() + ROUND_SECONDS
    while (started := time.perf_counter()) < deadline:
        for arrays in feeds:
            run(arrays)
        best = min(best, (time.perf_counter() - started) / len(feeds))
    return best


def measure(model: Path, threads: int) -> tuple[float, float]:
    """Our best time and XNNPACK's. They alternate, so that a change in load affects both."""
    runner = oc.Runner(model, threads=threads)
    feeds = [random_inputs(runner.inputs, seed) for seed in range(2)]
    sides = runner.run, xnnpack(model, threads)
    rounds = [[best_seconds(side, feeds) for side in sides] for _ in range(ROUNDS)]
    ours, theirs = np.min(rounds, axis=0)
    return ours, theirs


def read_families(index: Path) -> dict[Path, str]:
    entries = json.loads(index.read_text())
    return {(index.parent / e["file"]).resolve(): e["family"] for e in entries if "family" in e}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--families",
        type=Path,
        help='a JSON list of {"file": ..., "family": ...}; without paths, those files are timed',
    )
    arguments = parser.parse_args()
    families = read_families(arguments.families) if arguments.families else {}
    models = [m for p in arguments.paths for m in (sorted(p.rglob("*.tflite")) or [p])]

    print("| Model | Family | Ours, µs | XNNPACK, µs | Ratio |\n|---|---|--:|--:|--:|", flush=True)
    ratios, slow = defaultdict(list), []
    for model in models or families:
        try:
            with ProcessPoolExecutor(1) as process:  # some models crash LiteRT
                ours, theirs = process.submit(measure, model, arguments.threads).result()
        except (BrokenProcessPool, RuntimeError, ValueError, oc.Error) as error:
            print(f"{model.name} was not timed: {str(error)[:200]}", file=sys.stderr)
            continue
        family = families.get(model.resolve(), "other")
        ratios[family].append(ours / theirs)
        slow += [model.stem] * int(ours > WORST_RATIO * theirs + CALL_SECONDS)
        times = f"{ours * 1e6:,.1f} | {theirs * 1e6:,.1f} | {ours / theirs:.2f}"
        print(f"| `{model.stem}` | {family} | {times} |", flush=True)
    if not ratios:
        sys.exit("No model was timed.")

    ratios["all"] = [ratio for family in ratios.values() for ratio in family]
    print("\n| Family | Models | Geometric mean | Worst |\n|---|--:|--:|--:|")
    for family, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(f"| {family} | {len(values)} | {mean:.2f} | {max(values):.2f} |")
    if slow:
        sys.exit(f"Above {WORST_RATIO} times XNNPACK's time: {', '.join(slow)}.")


if __name__ == "__main__":
    main()
