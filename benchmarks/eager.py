"""Time four simple ops, called eagerly on float32, against NumPy and torch on one thread.

python benchmarks/eager.py
"""

import statistics
import sys
import time
import timeit
from collections.abc import Callable

import numpy as np
import torch

import onert_core as oc

ROUNDS, ROUND_SECONDS = 15, 0.01
DEPTH = 8
SMALL, LARGE = 16, 1_000_000


def calls_by_op(size: int) -> dict[str, list[Callable[[], object]]]:
    """For each op, our call, NumPy's and torch's. Each result has `size` values."""
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-1, 1, (2, size)).astype(np.float32)
    mask, indices = a > b, rng.integers(0, DEPTH, size // DEPTH).astype(np.int32)
    on, off, positions = np.float32(1), np.float32(0), np.arange(DEPTH, dtype=np.int32)
    ta, tb, t_mask, t_indices = map(torch.from_numpy, (a, b, mask, indices.astype(np.int64)))
    return {
        "squared_difference": [
            lambda: oc.ops.squared_difference(a, b),
            lambda: np.square(a - b),
            lambda: torch.square(ta - tb),
        ],
        "maximum": [
            lambda: oc.ops.maximum(a, b),
            lambda: np.maximum(a, b),
            lambda: torch.maximum(ta, tb),
        ],
        "select": [
            lambda: oc.ops.select(mask, a, b),
            lambda: np.where(mask, a, b),
            lambda: torch.where(t_mask, ta, tb),
        ],
        "one_hot": [
            lambda: oc.ops.one_hot(indices, DEPTH, 1.0, 0.0),
            lambda: np.where(indices[:, None] == positions, on, off),
            lambda: torch.nn.functional.one_hot(t_indices, DEPTH).float(),
        ],
    }


def best_seconds(calls: list[Callable[[], object]]) -> list[float]:
    """The calls alternate, so that a change in the machine's load affects them all."""
    for call in calls[1:]:
        np.testing.assert_array_equal(calls[0](), np.asarray(call()), strict=True)
    counts = [int(ROUND_SECONDS * 3 / timeit.timeit(call, number=3)) + 1 for call in calls]
    rounds = [
        [timeit.timeit(call, number=n) / n for call, n in zip(calls, counts, strict=True)]
        for _ in range(ROUNDS)
    ]
    return np.min(rounds, axis=0).tolist()


def mean_ratio(size: int) -> float:
    """Small arrays are compared with torch, and large ones with the faster of the two peers."""
    ratios = []
    for op, calls in calls_by_op(size).items():
        ours, numpy_time, torch_time = times = best_seconds(calls)
        ratios.append(ours / (torch_time if size == SMALL else min(numpy_time, torch_time)))
        cells = " | ".join(f"{seconds * 1e6:,.2f}" for seconds in times)
        print(f"| `{op}` | {size:,} | {cells} | {ratios[-1]:.2f} |")
    return statistics.geometric_mean(ratios)


def new_shape_seconds() -> float:
    arrays = [np.ones((rows, 100 + rows), np.float32) for rows in range(2, 203)]
    oc.ops.maximum(arrays[0], arrays[0][0])
    started = time.perf_counter()
    for array in arrays[1:]:
        oc.ops.maximum(array, array[0])
    return (time.perf_counter() - started) / (len(arrays) - 1)


def main() -> None:
    torch.set_num_threads(1)
    print("| Op | Values | Ours, µs | NumPy, µs | torch, µs | Ratio |\n|---|--:|--:|--:|--:|--:|")
    with oc.use(threads=1):
        small, large = mean_ratio(SMALL), mean_ratio(LARGE)
        print(f"\n{SMALL} values: {small:.2f} of torch's time (geometric mean; target 1).")
        print(f"{LARGE:,} values: {large:.2f} of the faster peer's (geometric mean; target 0.5).")
        print(f"The first call with a new shape: {new_shape_seconds() * 1e6:.0f} µs.")
    sys.exit(small > 1 or large > 0.5)


if __name__ == "__main__":
    main()
