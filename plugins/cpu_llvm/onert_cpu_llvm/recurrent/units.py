"""The layout of a row with a value for each unit of several gates.

The last vector of a gate is as short as can be, and the next gate follows it directly.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from onert_core import Array
from onert_cpu_llvm.dense.tiling import choose_lanes
from onert_cpu_llvm.emit import Index, chunks, current_target
from onert_cpu_llvm.target import Target


def gate_pitch(target: Target, units: int) -> int:
    """The distance between the first units of two gates."""
    rest = units % target.lanes
    return units - rest + (rest and choose_lanes(target, rest))


def stacked(target: Target, gates: Sequence[Array]) -> Array:
    """Join one array for each gate along their first axis. Zeros pad it to whole vectors."""
    units, *others = gates[0].shape
    pitch = gate_pitch(target, units)
    size = len(gates) * pitch
    joined = np.zeros((size + -size % target.lanes, *others), gates[0].dtype)
    for position, gate in enumerate(gates):
        joined[position * pitch :][:units] = gate
    return joined


def unit_vectors(units: int) -> Iterator[tuple[Index, int]]:
    """Loop over the first unit and the lanes of each vector of one gate. Never `break`."""
    target = current_target()
    return chunks(gate_pitch(target, units), target.lanes)
