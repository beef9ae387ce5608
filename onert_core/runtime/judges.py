"""Make the judge of each call of one backend, by what that backend declares."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.judge.declared import DeclaredJudge, GoldenJudge, JudgeWithoutGolden
from onert_core.judge.judgement import Judge
from onert_core.numerics import Declarations
from onert_core.plugin.backend import Backend, Hints
from onert_core.runtime.backends import resolve
from onert_core.runtime.replay import Replayer
from onert_core.util.errors import BackendError, Decline

_RunNode = Callable[[Node, Sequence[Any]], Sequence[Array]]


class Judges:
    """Call it as `Judge` is called. Without declarations, it gives a plain `Judge`."""

    def __init__(self, declarations: Declarations) -> None:
        self.declarations = declarations
        self._goldens: dict[str | Backend, Replayer] = {}

    def __call__(self, node: Node, inputs: Sequence[Any], reference: Sequence[Array]) -> Judge:
        return self.adapt(Judge(node, inputs, reference))

    def adapt(self, standard: Judge) -> Judge:
        """The backend's judge for the call that `standard` judges by the op's own contract."""
        if not self.declarations:
            return standard
        node, inputs = standard.probe.node, standard.probe.inputs
        arithmetic = self.declarations.for_node(node)
        if arithmetic.equals is not None and not node.options.random:
            return self._against_golden(arithmetic.equals, standard)
        if arithmetic.is_standard and not node.is_composite:
            return standard
        return DeclaredJudge(node, inputs, standard.probe.reference, self.declarations)

    def required(self, reference: _RunNode) -> _RunNode:
        """`reference`, but with the result that a rule or a golden model requires in its place."""

        def run(node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
            results = reference(node, inputs)
            if not self.declarations.for_node(node).is_exact:
                return results
            judge = self(node, inputs, results)
            return [
                right
                if allowed.low is None
                else np.asarray(np.clip(right, allowed.low, allowed.high), right.dtype)
                for right, allowed in zip(judge.probe.reference, judge.allowed, strict=True)
            ]

        return run

    def _against_golden(self, golden: str | Backend, standard: Judge) -> Judge:
        if golden not in self._goldens:
            self._goldens[golden] = Replayer(resolve(golden), Hints())
        replay, probe = self._goldens[golden], standard.probe
        try:
            results = replay(probe.node, probe.inputs)
        except (Decline, BackendError) as error:
            name = replay.backend.name
            return JudgeWithoutGolden(standard, f"{name} gave no result: {error.without(name)}")
        return GoldenJudge(standard, results, replay.backend.name)
