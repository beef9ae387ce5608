"""The known-failures file, which a backend's author owns: `OP[:dtype]  # why`, one to a line."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from onert_core.util.errors import located
from onert_core.util.files import decode_text, reading
from onert_core.verify.conformance.cells import Cell, matching_cells
from onert_core.verify.conformance.results import CellResult


@dataclass(frozen=True)
class KnownFailure:
    place: str
    pattern: str
    remark: str
    cells: frozenset[Cell]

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
                    cells = frozenset(matching_cells(pattern))
                entries.append(
                    KnownFailure(place, pattern, remark or "listed as a known failure", cells)
                )
        return cls(entries)

    def remark(self, cell: Cell) -> str | None:
        return next((entry.remark for entry in self.entries if cell in entry.cells), None)

    def stale(self, results: Iterable[CellResult]) -> list[str]:
        """A message for each entry whose ops were tested and did not fail."""
        failed = {Cell(result.op, result.dtype): result.verdict.failed for result in results}
        return [
            entry.stale_message
            for entry in self.entries
            if (tested := entry.cells & failed.keys()) and not any(map(failed.get, tested))
        ]
