"""A cell is one op in one dtype. This module lists cells, and selects them by pattern."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.spec.op import signatures_by_dtype
from onert_core.util.errors import ConfigError
from onert_core.util.wording import suggestion
from onert_core.verify.conformance.results import GRAPHS

GRAPH_DTYPES = ("float32", "qint8", "quint8", "qint16", "hybrid")


class Cell(NamedTuple):
    op: str
    dtype: str

    def __str__(self) -> str:
        return f"{self.op}:{self.dtype}"


CONTROL_FLOW = Cell(GRAPHS, "int32")
"""Graphs with loops and branches. They hold whole numbers, as int32 or as float32."""


def op_cells() -> list[Cell]:
    """Every op that a backend can be given, in each of its dtypes."""
    specs = sorted(item for item in registry.all_specs().items() if not item[1].run_by_core)
    return [Cell(op, dtype) for op, spec in specs for dtype in signatures_by_dtype(spec)]


def matching_cells(pattern: str) -> list[Cell]:
    """The cells for `OP` or `OP:dtype`, in any letter case, with `*` for any run of letters."""
    op, _, dtype = (part.strip() for part in pattern.partition(":"))
    if op.casefold() == GRAPHS:
        cells = [Cell(GRAPHS, name) for name in GRAPH_DTYPES] + [CONTROL_FLOW]
    elif "*" in op:
        cells = [cell for cell in op_cells() if fnmatchcase(cell.op.upper(), op.upper())]
    else:
        name = registry.find_spec(op).name
        cells = [cell for cell in op_cells() if cell.op == name]
    if not cells and "*" in op:
        raise ConfigError(f'no op matches "{op}". `onert-core ops` lists them.')
    if not cells:
        raise ConfigError(f"{op} is run by onert-core itself, so no backend is tested on it.")
    if found := [cell for cell in cells if fnmatchcase(cell.dtype, dtype.lower() or "*")]:
        return found
    advice = suggestion(dtype, dict.fromkeys(cell.dtype for cell in cells))
    raise ConfigError(f'{op} has no dtype "{dtype}". {advice}')


def chosen_cells(backend: Backend, patterns: Sequence[str] | None) -> list[Cell]:
    """The cells that the backend claims. If it claims none of a pattern, all of those are kept.

    The report then shows them as declined.
    """
    if patterns is None:
        return [cell for cell in op_cells() if backend.claims(*cell)]
    chosen = []
    for cells in map(matching_cells, patterns):
        chosen += [cell for cell in cells if backend.claims(*cell)] or cells
    return list(dict.fromkeys(chosen))


def graph_shares(backend: Backend, count: int) -> dict[Cell, int]:
    """Divide `count` graphs among the dtypes in which the backend claims any op."""
    claimed = {cell.dtype for cell in op_cells() if backend.claims(*cell)} if count else set()
    dtypes = [dtype for dtype in GRAPH_DTYPES if dtype in claimed]
    if backend.takes_control_flow:
        dtypes.append(CONTROL_FLOW.dtype)
    shares = {Cell(GRAPHS, d): len(range(i, count, len(dtypes))) for i, d in enumerate(dtypes)}
    return {cell: share for cell, share in shares.items() if share}
