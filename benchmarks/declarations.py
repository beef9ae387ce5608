"""Measure what `conform` still passes and catches under a declaration.

python benchmarks/declarations.py designs|planted [--seeds N] [--cases N]

`designs` runs four kernels that are inexact by design, each right and with a bug. `planted` looks
for the planted float32 bugs in backends that declare precision="float16".
"""

import argparse
import sys
from pathlib import Path
from unittest import mock

import onert_core as oc
from onert_core.verify.conformance.find_failure import FailureSearch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import planted
from support.designs import DESIGNS
from support.planted import reported


def print_designs(seeds, cases):
    for name, design in DESIGNS.items():
        passed = caught = 0
        for seed in range(seeds):
            report = oc.conform(design.declared(), cases=cases, seed=seed)
            passed += report.passed
            if not report.passed:
                print(report.summary)
            buggy = oc.conform(design.declared(buggy=True), seed=seed)
            caught += all(result.verdict == "wrong" for result in buggy.results)
        print(f"{name}: passed on {passed} of {seeds} seeds, its bug caught on {caught}")


def print_planted(seeds, cases):
    bugs = [bug for bug in (*planted.BUGS, *reported.BUGS) if bug.cell.endswith(":float32")]
    numerics = {bug.backend.name: {"*": {"precision": "float16"}} for bug in bugs}
    caught = 0
    for seed in range(seeds):
        for bug in bugs:
            (result,) = oc.conform(
                bug.backend, bug.cell, seed=seed, cases=cases, numerics=numerics
            ).results
            if result.verdict.failed and result.case:
                caught += 1
                continue
            was_caught = not oc.conform(bug.backend, bug.cell, seed=seed).passed
            print(f"missed{'' if was_caught else ', also undeclared'}: {bug.cell} {bug.name}")
    print(f"caught {caught} of {len(bugs) * seeds}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["designs", "planted"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--cases", type=int, help="for each op and dtype")
    arguments = parser.parse_args()
    mock.patch.object(FailureSearch, "_shrink", lambda *_: None).start()
    mock.patch.object(FailureSearch, "_gives_up", lambda search: search.found).start()
    (print_designs if arguments.what == "designs" else print_planted)(
        arguments.seeds, arguments.cases
    )


if __name__ == "__main__":
    main()
