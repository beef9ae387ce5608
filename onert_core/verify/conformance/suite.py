"""Test a backend on generated cases for every op and dtype that it claims."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from onert_core.judge import Verdict
from onert_core.judge.real import DEFINITION
from onert_core.plugin.backend import Backend
from onert_core.util.errors import ConfigError
from onert_core.verify.backends import resolve_backends
from onert_core.verify.conformance.cells import Cell, chosen_cells, graph_shares
from onert_core.verify.conformance.checker import Checker
from onert_core.verify.conformance.known import KnownFailures
from onert_core.verify.conformance.results import CellResult, ConformReport
from onert_core.verify.repro import folder_name, write_conform_repro

DEFAULT_CASES = 200


def conform(
    backend: str | Backend,
    ops: Sequence[str] | str | None = None,
    *,
    cases: int = DEFAULT_CASES,
    graphs: int = 0,
    seed: int = 0,
    reference: str | Backend = DEFINITION,
    known_failures: str | os.PathLike[str] | None = None,
    repro: str | os.PathLike[str] | None = None,
    isolate: bool = False,
    timeout: float | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ConformReport:
    """Judge `cases` generated cases for each op and dtype that the backend claims.

    `ops` narrows that down, by patterns such as `"ADD"`, `"ADD:qint8"` or `"*:int64"`. `graphs`
    adds that many random graphs of several ops. The cases of a cell (one op in one dtype) depend
    only on the seed. Each failure is shrunk, and saved under the folder `repro`. `isolate`, or a
    `timeout` in seconds, runs the backend in a worker process. `progress` is told how many cells
    are done, and how many there are.

    >>> import onert_core as oc
    >>> from onert_core.demo import faulty
    >>> oc.conform(faulty, ["SQUARED_DIFFERENCE:int64"], cases=10).passed
    False
    """
    suite = Suite(backend, reference, known_failures, isolate, timeout)
    plan = suite.plan(ops, cases, graphs)
    report = ConformReport(suite.backend.name, suite.reference.name, seed)
    for done, (cell, count) in enumerate(plan.items(), 1):
        report.results.append(suite.run(cell, count, seed, repro))
        progress(done, len(plan))
    report.stale = suite.known.stale(report.results)
    return report


class Suite:
    """Holds the settings of a conformance run, and tests one cell at a time."""

    def __init__(
        self,
        backend: str | Backend,
        reference: str | Backend = DEFINITION,
        known_failures: str | os.PathLike[str] | None = None,
        isolate: bool = False,
        timeout: float | None = None,
    ) -> None:
        (self.backend,), self.reference = resolve_backends([backend], reference, isolate, timeout)
        self.known = KnownFailures.read(known_failures)
        self._timeout = timeout

    def plan(self, ops: Sequence[str] | str | None, cases: int, graphs: int) -> dict[Cell, int]:
        """The cells to test, each with its number of cases."""
        if min(cases, graphs) < 0 or cases + graphs == 0:
            raise ConfigError(f"{cases} cases and {graphs} graphs test nothing: ask for 1 or more.")
        cells = chosen_cells(self.backend, [ops] if isinstance(ops, str) else ops) if cases else []
        return dict.fromkeys(cells, cases) | graph_shares(self.backend, graphs)

    def run(
        self, cell: Cell, cases: int, seed: int, repro: str | os.PathLike[str] | None
    ) -> CellResult:
        # This is imported late because it imports Hypothesis, which is slow.
        from onert_core.verify.conformance.find_failure import FailureSearch

        search = FailureSearch(Checker(self.backend, self.reference), cell, self.known.of(cell))
        search.run(cases, seed)
        for number, found in enumerate(search.found if repro is not None else (), 1):
            name = folder_name(self.backend.name, *cell, number if number > 1 else "")
            folder, failure = Path(repro or "", name), found.failure
            fatal = failure.verdict in (Verdict.CRASHED, Verdict.TIMEOUT)
            write_conform_repro(
                folder,
                found.case.graph,
                found.case.feeds,
                self.backend.name,
                self.reference.name,
                failure.details,
                (self._timeout or 60.0) if fatal else None,
            )
            failure.repro = str(folder)
        search.result.set_failures([found.failure for found in search.found])
        return search.result
