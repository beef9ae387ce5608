"""Judge each node's result as it is computed: what `check=` does."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from onert_core import config
from onert_core.config.check import Check
from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.judge.declared import GoldenJudge
from onert_core.judge.judgement import Judge, Judgement, audit_reference
from onert_core.judge.review import DeclarationReview, advice
from onert_core.judge.verdict import Verdict
from onert_core.judge.width import shows_nothing
from onert_core.numerics import Declarations
from onert_core.plugin.backend import Backend, Hints
from onert_core.plugin.definition import DEFINITION, definition, is_defining
from onert_core.runtime.backends import resolve
from onert_core.runtime.declared import with_declarations
from onert_core.runtime.judges import Judges
from onert_core.runtime.placement import CORE
from onert_core.runtime.replay import Replayer
from onert_core.runtime.steps import Step
from onert_core.util.errors import Decline, Mismatch


class CheckWarning(UserWarning):
    """A checked result was wrong, or could not be checked."""


def make_observer(
    check: Check, settings: config.Settings
) -> Callable[[Node, str, Sequence[Any], Sequence[Array]], Sequence[Array]]:
    """An observer for the executor that checks the results of every node."""
    installed = resolve(check.backend)
    defining = Replayer(definition(), Hints())
    chosen = defining if installed.name == DEFINITION else Replayer(installed, Hints())
    judges_of = cache(partial(_judges_of, settings))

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
        blame, judges = f"{backend} disagrees with {checker}", judges_of(backend)
        if replay is defining:
            judge = judges(node, inputs, reference)
            if _passes(judge, judge(outputs), backend):
                return outputs
        # Two backends may share a fault, so any other reference is judged first.
        audit, fair_judge = audit_reference(node, inputs, reference, checker)
        judge = judges.adapt(fair_judge)
        judgement, reference = judge(outputs), judge.probe.reference
        if isinstance(judge, GoldenJudge):
            if judgement.verdict.agreed:
                return outputs
            blame = f"{backend} disagrees with {judge.golden}"
        elif audit.verdict is Verdict.WRONG and judgement.verdict.agreed:
            judgement, reference = audit, outputs
            blame = f"the reference {checker} breaks the op's contract, and {backend} keeps it"
        elif audit.verdict is Verdict.WRONG:
            blame = f"{backend} and the reference {checker} both break the op's contract"
        elif _passes(judge, judgement, backend):
            return outputs
        message = f"{node} on {node.dtype}: {blame}: {judgement.summary}."
        message += "".join(f"\nIt declares {one}" for one in judges.declarations)
        review = DeclarationReview()
        review.add(judge, outputs, judgement)
        if explanation := review.explanation():
            message += "".join(f"\n{line}" for line in advice([explanation], backend))
        if check.on_mismatch == "raise":
            raise Mismatch(message, judgement)
        _warn(message)
        return reference if check.on_mismatch == "reference" else outputs

    return observe


def _judges_of(settings: config.Settings, name: str) -> Judges:
    chosen = (backend for group in settings.rules for rule in group for backend in rule.backends)
    objects = {one.name: one for one in (*chosen, *settings.backends) if isinstance(one, Backend)}
    if name == CORE:
        return Judges(Declarations())
    backend = resolve(objects.get(name, name), name in settings.isolate)
    return Judges(with_declarations(backend, settings).declarations)


def _passes(judge: Judge, judgement: Judgement, backend: str) -> bool:
    """Whether the result is kept. It warns if the check has shown nothing."""
    node = judge.probe.node
    if judgement.verdict is Verdict.DECLINED:
        _warn(f"{node} is {judgement.summary}")
    elif judgement.verdict.agreed and judge.probe.arithmetic.widens and shows_nothing(judge):
        _warn(f"{node} is not checked: {backend}'s declaration is too wide to show anything.")
    return not judgement.verdict.failed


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
