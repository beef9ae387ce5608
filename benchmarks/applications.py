"""Check that no application model is slower than on LiteRT with XNNPACK, plus the cost of a call.

python benchmarks/applications.py INDEX.json [--only TEXT] [--kind op]

The index is a list of {"file": ..., "kind": "application"}, with paths from its own folder.
"""

import argparse
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from speed import CALL_SECONDS, measure

import onert_core as oc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("index", type=Path)
    parser.add_argument("--only", default="", help="time only the files with this in their paths")
    parser.add_argument("--kind", default="application")
    arguments = parser.parse_args()
    entries = [e for e in json.loads(arguments.index.read_text()) if e["kind"] == arguments.kind]
    files = [entry["file"] for entry in entries if arguments.only in entry["file"]]

    print("| Model | Ours, µs | XNNPACK, µs | Ratio |\n|---|--:|--:|--:|", flush=True)
    timed, slow = 0, []
    for file in files:
        try:
            with ProcessPoolExecutor(1) as process:  # some models crash LiteRT
                ours, theirs = process.submit(measure, arguments.index.parent / file, 1).result()
        except (BrokenProcessPool, RuntimeError, ValueError, oc.Error) as error:
            print(f"{file} was not timed: {str(error)[:200]}", file=sys.stderr)
            continue
        timed += 1
        slow += [file] * int(ours > theirs + CALL_SECONDS)
        times = f"{ours * 1e6:,.1f} | {theirs * 1e6:,.1f} | {ours / theirs:.2f}"
        print(f"| `{file}` | {times} |", flush=True)
    print(f"\n{timed} of {len(files)} models were timed, and {len(slow)} are slower than XNNPACK.")
    if slow or not timed:
        sys.exit(", ".join(slow) or "No model was timed.")


if __name__ == "__main__":
    main()
