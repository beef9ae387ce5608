"""Time one decoding step of a language model, with `carry`, against LiteRT with XNNPACK.

python benchmarks/decode.py MODEL ... [--threads 2] [--cpu-time]

A model has the signature `decode`, whose caches are inputs and outputs of the same names. LiteRT
gets each step's caches back as its next inputs. Both sides give the logits as an array.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import onert_core as oc
from onert_core.formats import read_model

ROUNDS, STEPS = 6, 8


def measure(model: Path, threads: int, clock: Callable[[], float]) -> tuple[float, float]:
    """Our best time and LiteRT's. They alternate, so that a change in load affects both."""
    entry, rng = read_model(model).signatures["decode"], np.random.default_rng(0)
    caches = {
        name: rng.uniform(-1, 1, value.shape).astype(value.dtype)
        for name, value in entry.inputs.items()
        if name in entry.outputs
    }
    runner = oc.Runner(model, signature="decode", threads=threads, carry={n: n for n in caches})
    # A mask of zeros hides nothing, so every step reads the whole cache.
    feeds = {v.name: np.full(v.shape, v.dtype.kind == "i", v.dtype) for v in runner.inputs}
    runner.run(feeds | caches)
    signature = Interpreter(str(model), num_threads=threads).get_signature_runner("decode")

    def litert() -> None:
        results = signature(**feeds, **caches)
        caches.update({name: results[name] for name in caches})

    def seconds(step: Callable[[], object]) -> float:
        started = clock()
        step()
        return clock() - started

    sides = (lambda: runner.run(feeds)), litert
    rounds = [[min(seconds(side) for _ in range(STEPS)) for side in sides] for _ in range(ROUNDS)]
    ours, theirs = np.min(rounds, axis=0)
    return ours, theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    arguments = parser.parse_args()
    clock = time.thread_time if arguments.cpu_time else time.perf_counter
    print("| Model | Ours, ms | LiteRT, ms | Ratio |\n|---|--:|--:|--:|", flush=True)
    for model in arguments.models:
        ours, theirs = measure(model, arguments.threads, clock)
        print(f"| `{model.stem}` | {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
