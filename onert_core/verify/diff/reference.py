"""Run a model on the reference backend, and pass each call on to be judged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

from onert_core.config.select import Selector
from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.judge import Verdict
from onert_core.judge.judgement import Judge, audit_reference
from onert_core.plugin.backend import Backend, Configure, Hints, Kernel
from onert_core.plugin.definition import DEFINITION, definition
from onert_core.runtime.executor import Executor
from onert_core.runtime.replay import Replayer
from onert_core.runtime.steps import prepare
from onert_core.util.errors import BackendError, Decline
from onert_core.verify.calls import RecordedCall, stream_calls
from onert_core.verify.diff.collector import Collector
from onert_core.verify.findings import OpFinding
from onert_core.verify.uses import Uses


class Listener(Protocol):
    """Is told of each call of the reference, in three steps."""

    def judge(self, call: RecordedCall, judge: Judge) -> None: ...

    def finish(self, call: RecordedCall) -> None:
        """The judge is freed by now. For a composite, the calls of its body come next."""

    def forget(self, values: Sequence[Value]) -> None:
        """These values have had their last use."""


class Reference:
    """The reference backend. `cpu_numpy` replaces it on ops that it declines or gets wrong."""

    def __init__(
        self,
        backend: Backend,
        graph: Graph,
        listener: Listener,
        max_loop_turns: int,
        wants_whole: Callable[[Node], bool],
    ) -> None:
        self.backend = backend
        self.collector = Collector()
        self.uses = Uses()
        self._listener = listener
        self._bodies: dict[Node, Graph] = {}
        self._replaced: set[tuple[int, ...]] = set()
        self._own, self._definition = (
            Replayer(backend, Hints()),
            Replayer(definition(), Hints()),
        )
        self.backends = list(dict.fromkeys((self._definition.backend, backend)))
        selector = Selector([WholeComposites(wants_whole), *self.backends])
        self._executor = Executor(
            graph, selector, Hints(), self._observe, None, max_loop_turns, on_stage=self.uses.add
        )

    def run(self, arrays: Sequence[Array]) -> Sequence[Array]:
        return self._executor.run(arrays)

    def reset(self) -> None:
        """Forget the model's state."""
        self._executor.reset()

    def replay(self, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
        """Compute a node's right results on other inputs."""
        try:
            return (self._definition if node.key in self._replaced else self._own)(node, inputs)
        except Decline:
            return self._definition(node, inputs)

    def judge_of(self, call: RecordedCall) -> Judge:
        """The judge for a call that `replay` made."""
        if self.backend.name == DEFINITION:
            return Judge(call.node, call.inputs, call.outputs)
        return audit_reference(call.node, call.inputs, call.outputs, self.backend.name)[1]

    @property
    def faults(self) -> list[OpFinding]:
        return [op for op in self.collector.ops.values() if op.verdict.failed]

    @property
    def declined(self) -> list[OpFinding]:
        return [op for op in self.collector.ops.values() if op.verdict is Verdict.DECLINED]

    def _observe(
        self, node: Node, ran_on: str, inputs: Sequence[Any], outputs: Sequence[Array]
    ) -> Sequence[Array]:
        call = self._judge(node, ran_on, inputs, outputs)
        self._listener.finish(call)
        if node.is_composite:  # A backend that does not take it whole is judged on its ops.
            feeds = dict(zip(node.inputs, inputs, strict=True))
            for _ in stream_calls(self._body(node).nodes, feeds, self._observe_inner):
                pass
        self._listener.forget(self.uses.ending_at(node))
        return call.outputs

    def _body(self, node: Node) -> Graph:
        """The body on the composite's own values, so that drift and fused runs cross its edge."""
        if node not in self._bodies:
            (body,) = node.bodies
            outer: dict[Any, Any] = dict(zip(body.outputs, node.outputs, strict=True))
            outer = {inner: value for inner, value in outer.items() if inner.data is None}
            outer |= zip(body.inputs, node.inputs, strict=True)
            nodes = tuple(
                replace(
                    inner,
                    inputs=tuple(outer.get(value, value) for value in inner.inputs),
                    outputs=tuple(outer.get(value, value) for value in inner.outputs),
                )
                for inner in body.nodes
            )
            self._bodies[node] = Graph(nodes, node.inputs, node.outputs)
            self.uses.add(self._bodies[node], node)
        return self._bodies[node]

    def _judge(
        self, node: Node, ran_on: str, inputs: Sequence[Any], outputs: Sequence[Array]
    ) -> RecordedCall:
        if ran_on != self.backend.name:
            try:
                outputs, ran_on = self._own(node, inputs), self.backend.name
            except (Decline, BackendError) as error:
                self.collector.add_error(RecordedCall(node, inputs, outputs), error)
                self._replaced.add(node.key)
        if ran_on == self.backend.name:
            audit, judge = audit_reference(node, inputs, outputs, ran_on)
            outputs = judge.probe.reference
            self.collector.add_judgement(RecordedCall(node, inputs, outputs), judge, audit)
            if audit.verdict.failed:
                self._replaced.add(node.key)
        else:
            judge = Judge(node, inputs, outputs)
        call = RecordedCall(node, inputs, outputs)
        self._listener.judge(call, judge)
        return call

    def _observe_inner(self, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
        return self._observe(node, DEFINITION, inputs, self._definition(node, inputs))


class WholeComposites(Backend):
    """Keeps the composites whole that a compared backend claims, so that they are observed."""

    def __init__(self, wanted: Callable[[Node], bool]) -> None:
        super().__init__(DEFINITION)
        self._wanted = wanted

    def claims_whole(self, node: Node) -> bool:
        return self._wanted(node)

    def kernel_of(self, node: Node) -> Configure | None:
        return _by_its_body if node.is_composite else None


def _by_its_body(node: Node) -> Kernel:
    return prepare(definition(), node.bodies[0])
