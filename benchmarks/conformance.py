"""Measure the conformance kit: the bugs it finds, after how many cases, and its time per op.

python benchmarks/conformance.py [--seeds N] [--only catches|cost]
"""

import argparse
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

import onert_core as oc

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.planted import BUGS, LEGAL

TIMED = ("MAXIMUM:float32", "ADD:qint8", "CONV_2D:float32", "CONV_2D:qint8", "MEAN:float32")


def outcome(planted, seed):
    (result,) = oc.conform(planted.backend, planted.cell, seed=seed).results
    return result


def print_catches(seeds):
    by_kind = defaultdict(list)
    for seed in range(seeds):
        for bug in BUGS:
            by_kind[bug.kind].append(result := outcome(bug, seed))
            if not result.verdict.failed:
                print(f"missed with seed {seed}: {bug.cell} {bug.name}")
    by_kind["all"] = [result for results in by_kind.values() for result in results]
    print(f"{'kind':22} caught  median cases  median values after shrinking")
    for kind, results in by_kind.items():
        caught = [result for result in results if result.verdict.failed]
        cases = statistics.median(result.cases for result in caught)
        values = statistics.median(result.values for result in caught)
        print(f"{kind:22} {len(caught):3}/{len(results):<3} {cases:12g} {values:14g}")


def print_false_alarms(seeds):
    legal = [(variant, outcome(variant, seed)) for seed in range(seeds) for variant in LEGAL]
    alarms = [(variant, result) for variant, result in legal if not result.verdict.agreed]
    for variant, result in alarms:
        print(f"false alarm: {variant.cell} {variant.name}: {result.details}")
    print(f"false alarms: {len(alarms)} of {len(legal)}")


def print_costs():
    oc.conform("cpu_numpy", TIMED, cases=1)  # a first run, so that imports are not timed
    for cell in TIMED:
        start = time.process_time()
        oc.conform("cpu_numpy", cell)
        print(f"{cell} on cpu_numpy: {time.process_time() - start:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", choices=["catches", "cost"])
    arguments = parser.parse_args()
    if arguments.only != "cost":
        print_catches(arguments.seeds)
        print_false_alarms(arguments.seeds)
    if arguments.only != "catches":
        print_costs()


if __name__ == "__main__":
    main()
