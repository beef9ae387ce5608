"""Test a compiler that takes control flow, on random graphs with loops, branches and state."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from onert_core.config.select import Selector
from onert_core.dtypes import Array
from onert_core.formats import write_model
from onert_core.judge import Verdict
from onert_core.plugin.backend import Backend, Hints
from onert_core.runtime.carry import Carry
from onert_core.runtime.executor import Executor
from onert_core.runtime.state import State
from onert_core.util.errors import Error
from onert_core.util.files import write_atomically
from onert_core.verify.conformance.cells import CONTROL_FLOW
from onert_core.verify.conformance.known import KnownFailure
from onert_core.verify.conformance.random_control import ControlCase, random_control_case
from onert_core.verify.conformance.results import CellResult, Failure


def check_control_flow(
    backend: Backend,
    reference: Backend,
    count: int,
    seed: int,
    known: Sequence[KnownFailure],
    folder: Path | None,
) -> CellResult:
    """The smallest graph that fails is reported, and is saved in `folder`."""
    result, failed = CellResult(*CONTROL_FLOW, cases=count), []
    if not backend.takes_control_flow:
        result.declined, result.summary = count, "it leaves control flow to the core"
        return result
    for number in range(count):
        rng = np.random.default_rng([abs(seed), number])
        case = random_control_case(rng, ("int32", "float32")[number % 2])
        if failure := _failure(case, backend, reference):
            failed.append(
                (sum(len(part.nodes) for part in case.graph.with_bodies()), case, failure)
            )
    result.verdict, result.failed = Verdict.IDENTICAL, len(failed)
    if failed:
        size, case, failure = min(failed, key=lambda found: found[0])
        failure.case = f"a graph of {size} ops with control flow, and carry={case.carry}"
        if entries := [entry for entry in known if entry.condition is None]:
            failure.known, failure.known_at = entries[0].remark, [one.place for one in entries]
            result.failed = 0
        if folder:
            _save(case, folder)
            failure.repro = str(folder)
        result.set_failures([failure])
    return result


def _failure(case: ControlCase, backend: Backend, reference: Backend) -> Failure | None:
    expected = list(_results(case, [reference]))
    try:
        found = list(_results(case, [backend, reference]))
    except Error as error:
        return Failure(Verdict.of_error(error), error.without(backend.name), symptom=error.symptom)
    for (name, ours), (_, theirs) in zip(found, expected, strict=True):
        if ours.dtype != theirs.dtype or not np.array_equal(ours, theirs):
            return Failure(Verdict.WRONG, f"{name} differs, though all arithmetic is exact")
    return None


def _results(case: ControlCase, backends: list[Backend]) -> Iterator[tuple[str, Array]]:
    """The outputs and the carried tensors after each run, with their names."""
    carry = Carry.of(case.carry, case.graph, case.graph.inputs, case.graph.outputs)
    state = State(carry.slots.values())
    executor = Executor(carry.graph, Selector(backends), Hints(), state=state)
    for number, inputs in enumerate(case.runs):
        outputs = executor.run([inputs[value.name].copy() for value in carry.inputs])
        named = dict(zip((value.name for value in carry.outputs), outputs, strict=True))
        named |= {name: state.arrays[slot] for name, slot in carry.slots.items()}
        yield from ((f"{name} of run {number}", array.copy()) for name, array in named.items())


def _save(case: ControlCase, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "model.tflite", write_model(case.graph))
    for number, inputs in enumerate(case.runs):
        np.savez(folder / f"run{number}.npz", **inputs)  # type: ignore[arg-type]
