"""Open and run mutated model files. Report each crash, hang or exception other than `oc.Error`.

python benchmarks/fuzz.py [--files 100000] [--seed 0] [--backends cpu_llvm,cpu_numpy] [--onnx]
"""

import argparse
import faulthandler
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support import mutations

HANG_CPU_SECONDS = 30
BLOCKED_SECONDS = 600


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backends", default="cpu_llvm,cpu_numpy")
    parser.add_argument("--keep", type=Path, help="where to save the files that fail")
    parser.add_argument("--onnx", action="store_true", help="mutate ONNX files, not .tflite ones")
    arguments = parser.parse_args()
    folder = arguments.keep or Path(tempfile.mkdtemp(prefix="fuzz-"))
    folder.mkdir(exist_ok=True)
    print(f"files that fail, and the file in progress, go to {folder}", flush=True)

    if arguments.onnx:
        from support import onnx_mutations

        models = onnx_mutations.seed_models() + onnx_mutations.node_test_models()
        mutate = onnx_mutations.mutate
    else:
        models, mutate = mutations.seed_models(), mutations.mutate
    counts, slowest = Counter[str](), 0.0
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)  # on a hang, print a traceback and exit
    for number in range(arguments.files):
        rng = random.Random(f"{arguments.seed} {number}")
        content = mutate(rng.choice(models), rng)
        (folder / "current").write_bytes(content)
        signal.setitimer(signal.ITIMER_PROF, HANG_CPU_SECONDS)
        faulthandler.dump_traceback_later(BLOCKED_SECONDS, exit=True)
        started = time.process_time()
        try:
            counts[mutations.outcome(content, arguments.backends)] += 1
        except Exception as error:
            counts["finding"] += 1
            (folder / str(number)).write_bytes(content)
            frame = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
            print(
                f"{number}: {error!r:.200} at {Path(frame.filename).name}:{frame.lineno}",
                flush=True,
            )
        slowest = max(slowest, time.process_time() - started)
        if number % 10_000 == 9_999:
            print(f"{number + 1:,} files: {dict(counts)}", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    faulthandler.cancel_dump_traceback_later()
    print(f"{len(models)} seed models: {dict(counts)}; the slowest file took {slowest:.1f} s")
    return int("finding" in counts)


if __name__ == "__main__":
    sys.exit(main())
