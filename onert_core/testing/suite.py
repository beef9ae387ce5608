"""One parametrised test for each op and dtype that a backend claims."""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import pytest

from onert_core.config.numerics import Numerics
from onert_core.formats import ModelSource
from onert_core.judge import Verdict
from onert_core.plugin.backend import Backend
from onert_core.plugin.definition import DEFINITION
from onert_core.verify.conformance.cells import Cell
from onert_core.verify.conformance.results import GRAPHS, CellResult
from onert_core.verify.conformance.suite import Suite


def conformance_suite(
    backend: str | Backend,
    ops: Sequence[str] | str | None = None,
    *,
    cases: int | None = None,
    graphs: int | None = None,
    like: Sequence[ModelSource] | ModelSource = (),
    seed: int = 0,
    reference: str | Backend = DEFINITION,
    known_failures: str | os.PathLike[str] | None = None,
    isolate: bool = False,
    timeout: float | None = None,
    exact: bool = False,
    numerics: Numerics | None = None,
) -> Callable[..., None]:
    """A test function, to be bound to a name that starts with `test`. See `oc.conform`.

    pytest's `--onert-cases` and `--onert-seed` take the place of `cases` and `seed`.

    >>> test_conforms = conformance_suite("cpu_llvm", cases=50)
    """
    suite = Suite(backend, reference, known_failures, isolate, timeout, like, exact, numerics)
    plan = suite.plan(ops, cases, graphs)

    @cache
    def run(cell: Cell, config: pytest.Config) -> CellResult:
        count = _option(config, "cases", plan[cell]) if cell.op != GRAPHS else plan[cell]
        return suite.run(cell, count, _option(config, "seed", seed), _option(config, "repro", None))

    def warn_if_stale(cell: Cell, config: pytest.Config) -> None:
        for entry in suite.known.of(cell):
            listed = (run(other, config) for other in plan if other in entry.cells)
            if not any(map(entry.is_confirmed_by, listed)):
                warnings.warn(entry.stale_message, stacklevel=1)

    # Declined cells are skipped, so one more test fails if all of them are.
    @pytest.mark.parametrize("cell", [*plan, None], ids=[*map("-".join, plan), "takes-something"])
    def test_conforms(
        cell: Cell | None, pytestconfig: pytest.Config, request: pytest.FixtureRequest
    ) -> None:
        for line in suite.declared:  # pytest shows this with a failure, and in its JUnit file.
            print(f"Declared: {line}")
            request.node.user_properties.append(("declared", line))
        if cell is None:
            if not any(run(other, pytestconfig).compared for other in plan):
                pytest.fail(f"{suite.backend.name} ran no case, so it has not passed", False)
            return
        result = run(cell, pytestconfig)
        if result.golden_fault:
            warnings.warn(f"On {result.label}, {result.golden_fault}.", stacklevel=1)
        if result.unexpected:
            pytest.fail(f"{suite.backend.name}, {result.label}, {result.details}", False)
        warn_if_stale(cell, pytestconfig)
        if result.verdict.failed:
            pytest.xfail(f"{result.known} ({result.verdict})")
        if result.verdict is Verdict.DECLINED:
            pytest.skip(f"declined: {result.summary}")

    return test_conforms


def _option(config: pytest.Config, name: str, default: Any) -> Any:
    given = config.getoption(f"onert_{name}", None)
    return default if given is None else given
