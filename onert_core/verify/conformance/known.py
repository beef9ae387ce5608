"""The known-failures file, which a backend's author owns: `OP[:dtype] [if CONDITION]  # why`."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from onert_core.ir.graph import Node
from onert_core.plugin import registry
from onert_core.util.errors import ConfigError, located
from onert_core.util.files import decode_text, reading
from onert_core.util.wording import suggestion
from onert_core.verify.conformance.cells import Cell, matching_cells, op_cells
from onert_core.verify.conformance.condition import Condition
from onert_core.verify.conformance.results import GRAPHS, CellResult
from onert_core.verify.facts import facts
from onert_core.verify.op_cases import seeded_cases

_CASES_TO_LEARN_NAMES_FROM = 6


@dataclass(frozen=True)
class KnownFailure:
    place: str
    pattern: str
    remark: str
    cells: frozenset[Cell]
    condition: Condition | None = None
    """Without one, the entry covers every case of its cells."""

    def covers(self, nodes: Iterable[Node]) -> bool:
        """Whether the condition holds for one of the nodes of a case."""
        with located(self.place):
            holds = self.condition
            return not holds or any(holds({"op": node.op} | facts(node)) for node in nodes)

    def is_confirmed_by(self, result: CellResult) -> bool:
        return any(self.place in failure.known_at for failure in result.failures)

    @property
    def stale_message(self) -> str:
        return f"{self.place}: {self.pattern} is stale, as it did not fail. If mended, remove it."


@dataclass(frozen=True)
class KnownFailures:
    entries: Sequence[KnownFailure] = ()

    @classmethod
    def read(cls, path: str | os.PathLike[str] | None) -> "KnownFailures":
        if path is None:
            return cls()
        with reading(path, "a known-failures file"):
            lines = decode_text(Path(path).read_bytes()).splitlines()
        entries = []
        for number, line in enumerate(lines, 1):
            pattern, _, remark = (part.strip() for part in line.partition("#"))
            if pattern:
                with located(place := f"{path}, line {number}"):
                    entries.append(_entry(place, pattern, remark or "listed as a known failure"))
        return cls(entries)

    def of(self, cell: Cell) -> list[KnownFailure]:
        return [entry for entry in self.entries if cell in entry.cells]

    def stale(self, results: Iterable[CellResult]) -> list[str]:
        """A message for each entry whose ops were tested, and under which nothing failed."""
        by_cell = {Cell(result.op, result.dtype): result for result in results}
        return [
            entry.stale_message
            for entry in self.entries
            if (tested := entry.cells & by_cell.keys())
            and not any(entry.is_confirmed_by(by_cell[cell]) for cell in tested)
        ]


def _entry(place: str, pattern: str, remark: str) -> KnownFailure:
    ops, *rest = re.split(r"\sif\b", pattern, maxsplit=1)
    cells = matching_cells(ops)
    condition = Condition(rest[0].strip()) if rest else None
    if condition:
        _require_facts(condition.names, op_cells() if cells[0].op == GRAPHS else cells)
    return KnownFailure(place, pattern, remark, frozenset(cells), condition)


def _require_facts(names: Collection[str], cells: Sequence[Cell]) -> None:
    """Refuse a name that no case of these cells has, since its condition would never hold."""
    seen = {"op"}

    def unknown() -> list[str]:
        # An optional operand may have been omitted in every case so far.
        parts = [name.partition(".") for name in seen if "." in name]
        operands, suffixes = {part[0] for part in parts}, {part[2] for part in parts}
        valid = seen | {f"{operand}.{suffix}" for operand in operands for suffix in suffixes}
        return sorted(set(names) - valid)

    for op, dtype in cells:
        if not unknown():
            return
        if hasattr(spec := registry.find_spec(op), "example"):
            for case in seeded_cases(spec, dtype, _CASES_TO_LEARN_NAMES_FROM):
                seen.update(facts(case.node))
    for name in unknown():
        raise ConfigError(
            f'these cases have no fact called "{name}". {suggestion(name, sorted(seen))} '
            "If it is a value, put it in quotes."
        )
