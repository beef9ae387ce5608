"""Test a backend on generated cases for every op and dtype that it claims."""

import os
from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from onert_core.config.numerics import Numerics
from onert_core.formats import ModelSource
from onert_core.judge import Verdict
from onert_core.judge.review import DeclarationReview
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.plugin.definition import DEFINITION
from onert_core.runtime.isolation.proxy import has_compiler
from onert_core.util.errors import ConfigError
from onert_core.verify.backends import resolve_backends
from onert_core.verify.conformance.cells import (
    CONTROL_FLOW,
    Cell,
    chosen_cells,
    graph_shares,
    matching_cells,
)
from onert_core.verify.conformance.checker import Checker
from onert_core.verify.conformance.known import KnownFailures
from onert_core.verify.conformance.like import layers_of
from onert_core.verify.conformance.results import GRAPHS, CellResult, ConformReport, Failure
from onert_core.verify.op_cases import Case
from onert_core.verify.repro import folder_name, write_conform_repro

DEFAULT_GRAPHS = 300


def conform(
    backend: str | Backend,
    ops: Sequence[str] | str | None = None,
    *,
    cases: int | None = None,
    graphs: int | None = None,
    like: Sequence[ModelSource] | ModelSource = (),
    seed: int = 0,
    reference: str | Backend = DEFINITION,
    known_failures: str | os.PathLike[str] | None = None,
    repro: str | os.PathLike[str] | None = None,
    isolate: bool = False,
    timeout: float | None = None,
    exact: bool = False,
    numerics: Numerics | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ConformReport:
    """Judge generated cases for each op and dtype that the backend claims.

    `cases` is how many of each the backend must take: by default 200 to 500, by op. `ops` narrows
    the ops down, by patterns such as `"ADD"`, `"ADD:qint8"` or `"*:int64"`. With `like`, the cases
    are the layers of those models and their near neighbours. `graphs` is the number of random
    graphs of several ops: by default 300 for a compiler, unless `ops` or `like` is given.

    The cases of a cell (one op in one dtype) depend only on the seed and on what the backend
    declines. Each failure is shrunk, and saved under the folder `repro`. `isolate`, or a `timeout`
    in seconds, runs the backend in a worker process. `progress` is told how many cells are done,
    and how many there are.

    With `exact`, every result must have the reference's bits. `numerics` holds declarations by
    backend and key, as `[numerics.NAME]` does in a config file.

    >>> import onert_core as oc
    >>> from onert_core.demo import faulty
    >>> oc.conform(faulty, ["SQUARED_DIFFERENCE:int64"], cases=10).passed
    False
    """
    suite = Suite(backend, reference, known_failures, isolate, timeout, like, exact, numerics)
    plan = suite.plan(ops, cases, graphs)
    report = ConformReport(suite.backend.name, suite.reference.name, seed, declared=suite.declared)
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
        like: Sequence[ModelSource] | ModelSource = (),
        exact: bool = False,
        numerics: Numerics | None = None,
    ) -> None:
        (self.backend,), self.reference = resolve_backends(
            [backend], reference, isolate, timeout, exact, numerics
        )
        self.declared = list(map(str, self.backend.declarations))
        self.known = KnownFailures.read(known_failures)
        self._timeout = timeout
        models: Any = like if isinstance(like, list | tuple) else [like]
        self._layers = layers_of(models) if models else None

    def plan(
        self, ops: Sequence[str] | str | None, cases: int | None, graphs: int | None
    ) -> dict[Cell, int]:
        """The cells to test, each with its number of cases. None stands for the default."""
        for name, count in (("cases", cases), ("graphs", graphs)):
            if not isinstance(count, Integral | None):
                raise ConfigError(f"{name} must be a whole number, not {count!r}.")
        if graphs is None:
            is_aimed = ops is not None or self._layers is not None
            wanted = not is_aimed and has_compiler(self.backend)
            graphs = min(cases or DEFAULT_GRAPHS, DEFAULT_GRAPHS) if wanted else 0
        if min(cases or 0, graphs) < 0 or cases == graphs == 0:
            raise ConfigError(f"{cases} cases and {graphs} graphs test nothing: ask for 1 or more.")
        cells = [] if cases == 0 else self._cells([ops] if isinstance(ops, str) else ops)
        counts = {cell: cases or self._default_cases(cell) for cell in cells}
        return counts | graph_shares(self.backend, graphs)

    def _cells(self, patterns: Sequence[str] | None) -> list[Cell]:
        if self._layers is None:
            return chosen_cells(self.backend, patterns)
        # A layer that the backend does not claim is kept, so that the report shows it as declined.
        asked = {cell for pattern in patterns or ["*"] for cell in matching_cells(pattern)}
        if cells := sorted(asked & self._layers.keys()):
            return cells
        wanted = " or ".join(patterns) if patterns else "layer that a backend could be given"
        raise ConfigError(f"the models have no {wanted}, so no case can be like theirs.")

    def _default_cases(self, cell: Cell) -> int:
        if cell.op == GRAPHS:
            return DEFAULT_GRAPHS
        return registry.find_spec(cell.op).default_cases + len(self._layers_of(cell))

    def _layers_of(self, cell: Cell) -> Sequence[Case]:
        return (self._layers or {}).get(cell, ())

    def run(
        self, cell: Cell, cases: int, seed: int, repro: str | os.PathLike[str] | None
    ) -> CellResult:
        if cell == CONTROL_FLOW:
            from onert_core.verify.conformance.control_flow import check_control_flow

            folder = None if repro is None else Path(repro, folder_name(self.backend.name, *cell))
            return check_control_flow(self.backend, cases, seed, self.known.of(cell), folder)
        # This is imported late because it imports Hypothesis, which is slow.
        from onert_core.verify.conformance.find_failure import FailureSearch

        checker = Checker(self.backend, self.reference)
        search = FailureSearch(checker, cell, self.known.of(cell))
        search.run(cases, seed, self._layers_of(cell))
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
                self.backend.declarations,
            )
            failure.repro = str(folder)
        search.result.set_failures([found.failure for found in search.found])
        self._add_review(search.result, checker.review)
        return search.result

    def _add_review(self, result: CellResult, review: DeclarationReview) -> None:
        result.golden_fault = review.golden_fault
        if result.op == GRAPHS:  # Their ops have cells of their own.
            return
        if result.verdict.agreed and (problem := review.too_wide):
            result.set_failures([Failure(Verdict.ERROR, problem, symptom=review.TOO_WIDE)])
        elif result.unexpected and (explanation := review.explanation(narrow_sums=True)):
            result.suggested = explanation.plain_keywords
