"""Ways to rebuild a publicly reported bug as a planted backend.

Where a real kernel leaves its output unwritten, the rebuilt one gives zeros. Where it reads memory
that is not its own, the rebuilt one reads arbitrary values.
"""

from dataclasses import dataclass, replace

import numpy as np

from onert_core.dtypes import code_range
from onert_core.judge.real import RealProbe, run_definition
from onert_core.spec.nodes import specialise
from support.planted.twists import Planted


@dataclass(frozen=True)
class Reported(Planted):
    source: str
    """The address of the report, of the fix, or of the faulty source file."""
    witness: object
    """A function that gives a node and its input arrays, on which the bug shows."""


def reporter(kind):
    """A list, and a decorator that adds a bug of this kind to it.

    The decorated function gives the wrong result, or None where the real kernel is right.
    """
    bugs = []

    def report(cell, source, witness):
        def add(wrong):
            def run(node, *arrays):
                empty = any(value and not value.size for value in (*node.inputs, *node.outputs))
                with np.errstate(all="ignore"):
                    result = None if empty else wrong(node, *arrays)
                if result is None:
                    results = tuple(map(np.array, run_definition(node, arrays)))
                    return results if len(results) > 1 else results[0]
                if isinstance(result, tuple):
                    return result
                return np.array(result).astype(node.outputs[0].dtype, order="C")

            name = wrong.__name__.replace("_", " ")
            bugs.append(Reported(kind, cell, name, run, f"https://github.com/{source}", witness))
            return wrong

        return add

    return bugs, report


def reshaped(node, *arrays, **options):
    """The right result for arrays whose shapes may differ from the node's."""
    values = [
        value and replace(value, shape=array.shape, data=None if value.data is None else array)
        for value, array in zip(node.inputs, arrays, strict=True)
    ]
    changed = specialise(replace(node, options=node.options.replace(**options)), values)
    return np.array(run_definition(changed, arrays)[0])


def steps(node, *arrays):
    """The real result, in steps of the output's scale."""
    return RealProbe(node, arrays).real()[0] / node.outputs[0].scale


def codes(node, steps):
    """Round steps of the output's scale to its codes."""
    (out,) = node.outputs
    return np.clip(np.rint(steps) + out.zero_point, *code_range(out.kind))


def wrapped(numbers, bits):
    """What a signed integer of this many bits holds of each number."""
    half = 2 ** (bits - 1)
    return (np.asarray(numbers).astype(np.int64) + half) % (2 * half) - half


def arbitrary(shape, dtype):
    """Values such as those in memory that belongs to something else."""
    return np.random.default_rng(1).integers(-100, 100, shape).astype(dtype)


def read_from_aligned_address(array, alignment):
    """What a vector load gives if it ignores the low bits of this byte array's address."""
    before = arbitrary(array.ctypes.data % alignment, array.dtype)
    return np.concatenate([before, array.ravel()])[: array.size].reshape(array.shape)


def pads(node, window):
    """The padding of the first input before and after its rows, then its columns."""
    options, result = node.options, []
    for axis, letter, taps in zip((1, 2), "hw", window, strict=True):
        span = (taps - 1) * getattr(options, f"dilation_{letter}_factor", 1) + 1
        needed = (node.outputs[0].shape[axis] - 1) * getattr(options, f"stride_{letter}") + span
        total = max(needed - node.inputs[0].shape[axis], 0)
        result.append((total // 2, total - total // 2))
    return result


def padded(x, rows, columns, fill=0):
    return np.pad(x, [(0, 0), rows, columns, (0, 0)], constant_values=fill)


def rows_running_on(x, height, width):
    """A larger image, read without bounds checks: each row runs on into the next one."""
    pixels = x.reshape(len(x), -1, x.shape[3])
    positions = np.arange(height)[:, None] * x.shape[2] + np.arange(width)
    return pixels.take(positions, axis=1, mode="wrap")
