"""A backend with one planted behaviour, and ways to twist the right kernel into one."""

from dataclasses import dataclass, replace

import numpy as np

import onert_core as oc
from onert_core.dtypes import code_range
from onert_core.judge.real import RealProbe, run_definition


@dataclass(frozen=True)
class Planted:
    kind: str
    cell: str
    name: str
    run: object

    @property
    def backend(self):
        backend, (op, dtype) = oc.Backend("planted"), self.cell.split(":")

        @backend.kernel(op, dtypes=[dtype])
        def configure(node):
            own = replace(node)  # its identity is the key to whatever a bug keeps between calls
            return lambda *arrays: self.run(own, *arrays)

        return backend


def planter(kind):
    """A list, and a function that adds a `run(node, *arrays)` of this kind to it."""
    planted = []
    return planted, lambda cell, name, run: planted.append(Planted(kind, cell, name, run))


def right(node, *arrays, **options):
    """The right first result for these arrays, with some options changed."""
    values = [
        value if value is None or value.data is None else value.holding(np.asarray(array))
        for value, array in zip(node.inputs, arrays, strict=True)
    ]
    changed = replace(node, inputs=tuple(values), options=node.options.replace(**options))
    return np.array(run_definition(changed, arrays)[0])


def option(name, change):
    return lambda node, *arrays: right(node, *arrays, **{name: change(getattr(node.options, name))})


def operand(position, change):
    def run(node, *arrays):
        arrays = list(arrays)
        if arrays[position] is not None:
            arrays[position] = np.asarray(change(arrays[position])).astype(arrays[position].dtype)
        return right(node, *arrays)

    return run


def result(change):
    def run(node, *arrays):
        y = right(node, *arrays)
        return np.asarray(change(y)).astype(y.dtype)

    return run


def when(condition, buggy):
    return lambda node, *arrays: (buggy if condition(node) else right)(node, *arrays)


def requantized(to_codes):
    """The op in real numbers, turned into codes by `to_codes(steps, zero_point)` and clamped."""

    def run(node, *arrays):
        (out,), (real,) = node.outputs, RealProbe(node, arrays).real()
        codes = to_codes(real / out.scale, out.zero_point)
        return np.clip(np.nan_to_num(codes), *code_range(out.kind)).astype(out.dtype)

    return run


def requantized_input(position, change):
    def run(node, *arrays):
        values = list(node.inputs)
        values[position] = replace(values[position], quantization=change(values[position]))
        return right(replace(node, inputs=tuple(values)), *arrays)

    return run


def kept(count):
    """Zero all but the first `count(n)` of the n values along the last axis."""
    return lambda x: x * (np.arange(x.shape[-1]) < count(x.shape[-1])) if x.ndim else x


def through(dtype):
    return lambda x: x.astype(dtype)


zeros = result(np.zeros_like)
