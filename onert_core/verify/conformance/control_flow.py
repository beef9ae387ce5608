"""Test a compiler that takes control flow, on random graphs with loops, branches and state."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from onert_core.config.select import Selector
from onert_core.dtypes import Array
from onert_core.formats import write_model
from onert_core.judge import Verdict
from onert_core.judge.compare import identical
from onert_core.plugin.backend import Backend, Hints
from onert_core.plugin.definition import definition
from onert_core.runtime.carry import Carry
from onert_core.runtime.executor import Executor
from onert_core.runtime.placement import Placement
from onert_core.runtime.regions import REGION_OPS
from onert_core.runtime.state import State
from onert_core.util.errors import Decline, Error
from onert_core.util.files import write_atomically, write_npz
from onert_core.verify.conformance.cells import CONTROL_FLOW
from onert_core.verify.conformance.known import KnownFailure
from onert_core.verify.conformance.random_control import ControlCase, random_control_case
from onert_core.verify.conformance.results import CellResult, Failure


def check_control_flow(
    backend: Backend, count: int, seed: int, known: Sequence[KnownFailure], folder: Path | None
) -> CellResult:
    """The smallest graph that fails is reported, and is saved in `folder`.

    The arithmetic is exact, so every right reference gives the results of `cpu_numpy`.
    """
    result, failed = CellResult(*CONTROL_FLOW, cases=count), []
    if not backend.takes_control_flow:
        result.declined, result.summary = count, "it leaves control flow to the core"
        return result
    for number in range(count):
        rng = np.random.default_rng([abs(seed), number])
        case = random_control_case(rng, ("int32", "float32")[number % 2])
        try:
            if failure := _failure(case, backend):
                failed.append((case, failure))
        except Decline as refusal:
            result.declined, result.summary = result.declined + 1, str(refusal)
    if result.compared:
        result.verdict, result.summary = Verdict.IDENTICAL, "identical to the reference"
    if failed:
        result.failed = len(failed)
        case, failure = min(failed, key=lambda found: _size(found[0]))
        failure.case = f"a graph of {_size(case)} ops with control flow, and carry={case.carry}"
        if entries := [entry for entry in known if entry.condition is None]:
            failure.known, failure.known_at = entries[0].remark, [one.place for one in entries]
            result.failed = 0
        if folder:
            _save(case, folder)
            failure.repro = str(folder)
        result.set_failures([failure])
    return result


def _size(case: ControlCase) -> int:
    return sum(len(part.nodes) for part in case.graph.with_bodies())


def _failure(case: ControlCase, backend: Backend) -> Failure | None:
    """Raises `Decline` if the results are right, but the backend ran no loop or branch."""
    expected, _ = _run(case, [definition()])
    try:
        found, placements = _run(case, [backend, definition()])
    except Error as error:
        return Failure(Verdict.of_error(error), error.without(backend.name), symptom=error.symptom)
    for name, array in expected.items():
        if not identical(found[name], array):
            return Failure(Verdict.WRONG, f"{name} differs, though all arithmetic is exact")
    if not any(one.op in REGION_OPS and one.backend == backend.name for one in placements):
        raise Decline("it took no loop or branch")
    return None


def _run(case: ControlCase, backends: list[Backend]) -> tuple[dict[str, Array], list[Placement]]:
    """The outputs and the carried tensors after each run, by name, and who ran each op."""
    carry = Carry.of(case.carry, case.graph, case.graph.inputs, case.graph.outputs)
    state = State(carry.slots.values())
    executor = Executor(carry.graph, Selector(backends), Hints(), state=state)
    results: dict[str, Array] = {}
    for number, inputs in enumerate(case.runs):
        outputs = executor.run([inputs[value.name].copy() for value in carry.inputs])
        named = dict(zip((value.name for value in carry.outputs), outputs, strict=True))
        named |= {name: state.arrays[slot] for name, slot in carry.slots.items()}
        results |= {f"{name} of run {number}": array.copy() for name, array in named.items()}
    return results, executor.placements


def _save(case: ControlCase, folder: Path) -> None:
    write_atomically(folder / "model.tflite", write_model(case.graph))
    for number, inputs in enumerate(case.runs):
        write_npz(folder / f"run{number}.npz", inputs)
