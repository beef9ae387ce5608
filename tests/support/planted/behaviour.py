"""Kernels that compute the right values, and misbehave."""

import ctypes
import itertools

import numpy as np

from support.planted.twists import (
    planter,
    right,
)

BUGS, plant = planter("behaviour")


_calls = itertools.count()


def negates_in_place(node, x):
    y = np.array(-x)
    ctypes.memmove(x.ctypes.data, y.ctypes.data, x.nbytes)  # native code ignores read-only flags
    return y


def keeps(node, name, make):
    return vars(node).setdefault(name, make())


def reuses_buffer(node, x):
    return np.abs(x, out=keeps(node, "buffer", lambda: np.empty_like(x)))


def forgets_to_clear(node, *arrays):
    total = keeps(node, "total", lambda: np.zeros(node.outputs[0].shape, np.int32))
    total += right(node, *arrays)
    return total.copy()


def flips_last_bit(node, *arrays):
    y = right(node, *arrays)
    return np.nextafter(y, np.float32(0)) if next(_calls) % 3 == 0 and y.size > 64 else y


plant("NEG:float32", "writes into its input", negates_in_place)
plant("ABS:float32", "reuses its output buffer", reuses_buffer)
plant("SUM:int32", "does not clear its accumulator", forgets_to_clear)
plant(
    "SQRT:float32",
    "keeps its first result",
    lambda n, x: keeps(n, "first", lambda: right(n, x)).copy(),
)
plant("LOGISTIC:float32", "differs in the last bit between calls", flips_last_bit)
plant("ADD:int32", "returns int64", lambda n, a, b: right(n, a, b).astype(np.int64))
plant("MUL:int32", "squeezes its result", lambda n, a, b: right(n, a, b).squeeze())
