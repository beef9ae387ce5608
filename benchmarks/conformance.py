"""Measure the conformance kit: the bugs it finds, after how many cases, and its time per op.

python benchmarks/conformance.py [--seeds N] [--only catches|cost] [--no-shrink]
                                 [--set written|reported|set-aside]

The `written` bugs were made up for this kit. The `reported` ones are rebuilt from public reports,
and so are those `set-aside`, which are a fair measure only while nobody tunes the kit on them.
"""

import argparse
import importlib
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path
from unittest import mock

import onert_core as oc
from onert_core.verify.conformance.find_failure import FailureSearch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.planted import LEGAL

SETS = {
    "written": "support.planted",
    "reported": "support.planted.reported",
    "set-aside": "support.planted.set_aside",
}
TIMED = ("MAXIMUM:float32", "ADD:qint8", "CONV_2D:float32", "CONV_2D:qint8", "MEAN:float32")


def outcome(planted, seed):
    (result,) = oc.conform(planted.backend, planted.cell, seed=seed).results
    return result


def print_catches(bugs, seeds, shrunk):
    by_kind = defaultdict(list)
    for seed in range(seeds):
        for bug in bugs:
            by_kind[bug.kind].append(result := outcome(bug, seed))
            if not result.verdict.failed:
                print(f"missed with seed {seed}: {bug.cell} {bug.name}")
            elif result.verdict != "wrong":
                print(f"{result.verdict} with seed {seed}: {bug.cell} {bug.name}: {result.summary}")
    by_kind["all"] = [result for results in by_kind.values() for result in results]
    print(f"{'kind':22} caught  rate  median cases  median values{' after shrinking' * shrunk}")
    for kind, results in by_kind.items():
        caught = [result for result in results if result.verdict.failed]
        row = f"{kind:22} {len(caught):3}/{len(results):<3} {len(caught) / len(results):4.0%}"
        if caught:
            row += f" {statistics.median(result.cases for result in caught):13g}"
            row += f" {statistics.median(result.values for result in caught):14g}"
        print(row)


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
    parser.add_argument("--set", choices=SETS, default="written", help="the bugs to look for")
    parser.add_argument("--no-shrink", action="store_true", help="stop at a failure, unshrunk")
    arguments = parser.parse_args()
    if arguments.no_shrink:
        mock.patch.object(FailureSearch, "_shrink", lambda *_: None).start()
        mock.patch.object(FailureSearch, "_gives_up", lambda search: search.found).start()
    if arguments.only != "cost":
        bugs = importlib.import_module(SETS[arguments.set]).BUGS
        print_catches(bugs, arguments.seeds, shrunk=not arguments.no_shrink)
        if arguments.set == "written":
            print_false_alarms(arguments.seeds)
    if arguments.only != "catches":
        print_costs()


if __name__ == "__main__":
    main()
