"""Time a campaign on one worker and on two, and measure the driver's memory as tasks grow.

python benchmarks/campaign.py speed [--models GLOB ...] [--inputs N]
python benchmarks/campaign.py memory [--tasks 500]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from onert_core.demo import MODEL

MOST_TIME_RATIO = 0.6
MOST_MEMORY_RATIO = 1.1

OPS = ["ADD", "CONV_2D", "FULLY_CONNECTED", "MAXIMUM", "SOFTMAX"]


class Measured(NamedTuple):
    tasks: int
    seconds: float
    peak_mib: float


def measure(workers: int, **keys: object) -> Measured:
    """Measure the whole command, cluster start and reports included, with no stored results."""
    with tempfile.TemporaryDirectory() as folder:
        file, peak = Path(folder, "campaign.toml"), 0
        keys = {"backends": ["cpu_numpy"], "out": "out", "models": [str(MODEL)]} | keys
        file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
        command = [sys.executable, "-m", "onert_core", "campaign", file, "--workers", str(workers)]
        started = time.perf_counter()
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as driver:
            while driver.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, driver.memory_info().rss)
                time.sleep(0.05)
        seconds = time.perf_counter() - started
        if driver.returncode:
            sys.exit(f"the campaign ended with status {driver.returncode}")
        results = json.loads(Path(folder, "out", "report.json").read_text())["results"]
    return Measured(len(results), seconds, peak / 2**20)


def speed(models: list[str] | None, inputs: int) -> bool:
    if models:
        zoo = [str(Path(pattern).absolute()) for pattern in models]
        work = {"backends": ["litert"], "models": zoo, "inputs": inputs}
    else:
        work = {"inputs": inputs, "ops": OPS, "cases": 400}
    one, two = (measure(workers, **work) for workers in (1, 2))
    ratio = two.seconds / one.seconds
    print(
        f"{one.tasks} tasks: one worker {one.seconds:.1f} s, two {two.seconds:.1f} s, {ratio:.2f}"
    )
    return ratio <= MOST_TIME_RATIO


def memory(tasks: int) -> bool:
    few, many = (measure(2, inputs=n) for n in (tasks, 10 * tasks))
    for run in (few, many):
        print(
            f"{run.tasks} tasks in {run.seconds:.1f} s: the driver peaks at {run.peak_mib:.1f} MiB"
        )
    return many.peak_mib <= MOST_MEMORY_RATIO * few.peak_mib


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--models", nargs="+", help="for `speed`: diff these on litert instead")
    parser.add_argument(
        "--inputs", type=int, default=10, help="for `speed`: the inputs for each model"
    )
    parser.add_argument(
        "--tasks", type=int, default=500, help="for `memory`: the tasks of the smaller run"
    )
    arguments = parser.parse_args()
    if arguments.what == "memory":
        sys.exit(not memory(arguments.tasks))
    sys.exit(not speed(arguments.models, arguments.inputs))


if __name__ == "__main__":
    main()
