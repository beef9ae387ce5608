"""Time a warm `onert-core diff` against `python -c "import torch"`, as whole processes.

python benchmarks/diff_speed.py vww_96_int8.tflite [-b litert]
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

MOST_TIMES_TORCH = 3.0


def seconds(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("-b", "--backend", default="litert")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    program = str(Path(sys.executable).with_name("onert-core"))
    commands = [
        [program, "diff", arguments.model, "-b", arguments.backend],
        [sys.executable, "-c", "import torch"],
    ]
    # The two alternate, so that a change in load affects both. The first round is a warm-up.
    rounds = [list(map(seconds, commands)) for _ in range(arguments.rounds + 1)][1:]
    diff, torch = map(statistics.median, zip(*rounds, strict=True))
    print(f"diff {diff:.2f} s, import torch {torch:.2f} s, ratio {diff / torch:.2f}")
    sys.exit(diff / torch > MOST_TIMES_TORCH)


if __name__ == "__main__":
    main()
