"""Judge each node's result as it is computed: what `check=` does."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.judge.check import Check
from onert_core.judge.judgement import audit_reference, judge
from onert_core.judge.verdict import Verdict
from onert_core.plugin.backend import Hints
from onert_core.plugin.definition import DEFINITION, definition, is_defining
from onert_core.runtime.backends import resolve
from onert_core.runtime.replay import Replayer
from onert_core.runtime.steps import Step
from onert_core.util.errors import Decline, Mismatch


class CheckWarning(UserWarning):
    """A checked result was wrong, or could not be checked."""


def make_observer(
    check: Check,
) -> Callable[[Node, str, Sequence[Any], Sequence[Array]], Sequence[Array]]:
    """An observer for the executor that checks the results of every node."""
    installed = resolve(check.backend)
    defining = Replayer(definition(), Hints())
    chosen = defining if installed.name == DEFINITION else Replayer(installed, Hints())

    def observe(
        node: Node, backend: str, inputs: Sequence[Any], outputs: Sequence[Array]
    ) -> Sequence[Array]:
        if backend == installed.name == DEFINITION and is_defining(node):
            return outputs
        replay = defining if backend == installed.name else chosen  # no backend checks itself
        checker = replay.backend.name
        try:
            reference = replay(node, inputs)
        except Decline as reason:
            _warn(f"{node} is not checked, as {checker} declines it: {reason}")
            return outputs
        blame = f"{backend} disagrees with {checker}"
        if replay is defining:
            judgement = judge(node, inputs, reference, outputs)
            if judgement.verdict is not Verdict.WRONG:
                return outputs
        # Two backends may share a fault, so any other reference is judged first.
        audit, fair_judge = audit_reference(node, inputs, reference, checker)
        judgement, reference = fair_judge(outputs), fair_judge.probe.reference
        if audit.verdict is Verdict.WRONG and judgement.verdict.agreed:
            judgement, reference = audit, outputs
            blame = f"the reference {checker} breaks the op's contract, and {backend} keeps it"
        elif audit.verdict is Verdict.WRONG:
            blame = f"{backend} and the reference {checker} both break the op's contract"
        elif judgement.verdict.agreed:
            return outputs
        message = f"{node} on {node.dtype}: {blame}: {judgement.summary}."
        if check.on_mismatch == "raise":
            raise Mismatch(message, judgement)
        _warn(message)
        return reference if check.on_mismatch == "reference" else outputs

    return observe


def on_copies(check: Check, step: Step) -> Step:
    """Run `step` on copies, since native code could overwrite inputs that the reference needs."""

    def run(*arrays: Array) -> Sequence[Array]:
        copies = [array.copy() for array in arrays]
        results = step.run(*copies)
        if any(a.tobytes() != b.tobytes() for a, b in zip(arrays, copies, strict=True)):
            complaint = "it wrote into one of its inputs."
            if check.on_mismatch == "raise":
                raise Mismatch(complaint)
            _warn(f"{step.graph.nodes[0]} on {step.backend.name}: {complaint}")
        return results

    return replace(step, run=run)


def _warn(message: str) -> None:
    warnings.warn(message, CheckWarning, stacklevel=2)
