"""Run a saved case on a backend again."""

import os
from collections.abc import Sequence
from typing import Any

from onert_core.config.numerics import Numerics
from onert_core.config.select import Selector
from onert_core.dtypes import Array
from onert_core.formats import ModelSource, read_model
from onert_core.ir.graph import Node
from onert_core.plugin.backend import Backend, Hints
from onert_core.plugin.definition import DEFINITION, definition
from onert_core.runtime.executor import Executor
from onert_core.runtime.feeds import bind
from onert_core.util.files import read_npz
from onert_core.verify.backends import resolve_backends
from onert_core.verify.calls import RecordedCall
from onert_core.verify.conformance.checker import Checker, RecordedCase


def assert_conforms(
    model: ModelSource,
    inputs: str | os.PathLike[str],
    backend: str | Backend,
    *,
    reference: str | Backend = DEFINITION,
    timeout: float | None = None,
    exact: bool = False,
    numerics: Numerics | None = None,
) -> None:
    """Check a repro's model and `inputs.npz` as `oc.conform` did. A decline does not pass.

    >>> import numpy as np, onert_core as oc
    >>> from onert_core.demo import MODEL
    >>> (image,) = oc.Runner(MODEL).inputs
    >>> np.savez("inputs.npz", **{image.name: np.ones(image.shape, image.dtype)})
    >>> assert_conforms(MODEL, "inputs.npz", "cpu_llvm")
    """
    __tracebackhide__ = True
    (tested,), trusted = resolve_backends([backend], reference, False, timeout, exact, numerics)
    check, graph = Checker(tested, trusted), read_model(model).main
    calls: list[RecordedCall] = []

    def observe(node: Node, _: str, arrays: Sequence[Any], __: object) -> Sequence[Array]:
        calls.append(check.record(node, arrays))
        return calls[-1].outputs

    selector = Selector([definition(), trusted])
    Executor(graph, selector, Hints(), observe).run(bind(graph.inputs, read_npz(inputs)))
    leaving = {value.index for value in graph.outputs}
    made = [value for call in calls for value in call.node.outputs]
    wanted = made if len(calls) == 1 else [value for value in made if value.index in leaving]
    outcome = check(RecordedCase.of(calls, set(wanted)))
    if not outcome.verdict.agreed:
        raise AssertionError(f"{tested.name}, {outcome.verdict}: {outcome.summary}")
