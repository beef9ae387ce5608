"""One diff in progress: the reference, and everything that is compared with it."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from onert_core.config.select import Selector
from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.judge import Verdict
from onert_core.judge.judgement import Judge
from onert_core.numerics import Declarations
from onert_core.passes import mark_origins
from onert_core.plugin.backend import Backend
from onert_core.plugin.definition import DEFINITION, definition
from onert_core.runtime.declared import DUMP
from onert_core.runtime.executor import Executor
from onert_core.runtime.replay import STRICT
from onert_core.util.errors import BackendError, Decline, InputError, ModelError
from onert_core.verify import second_call
from onert_core.verify.calls import RecordedCall
from onert_core.verify.diff import repros as diff_repros
from onert_core.verify.diff.backend_run import BackendRun
from onert_core.verify.diff.drift import add_output, blank_drifts
from onert_core.verify.diff.dump import Dump
from onert_core.verify.diff.dump_run import DumpRun
from onert_core.verify.diff.onnx_nodes import OnnxNodes
from onert_core.verify.diff.reference import Reference
from onert_core.verify.findings import BackendFindings, DiffReport, RunFinding


class DiffSession:
    """Runs the reference on each sample, and has every backend and dump judged on each call.

    `progress` is told how many ops are done, and how many there are. With `stream`, the model's
    state carries from one sample to the next.
    """

    def __init__(
        self,
        graph: Graph,
        reference: Backend,
        backends: Sequence[Backend],
        dumps: Sequence[Dump],
        samples: Sequence[Sequence[Array]],
        progress: Callable[[int, int], None],
        max_loop_turns: int,
        stream: bool,
        dumps_declare: Declarations,
    ) -> None:
        self._stream = stream
        graph = mark_origins(graph)
        self._graph, self._samples, self._progress = graph, samples, progress
        nodes = (node for part in graph.with_bodies() for node in part.nodes)
        # The passes may remove or merge the ops of a composite, so it counts as one op.
        counted = (node for node in nodes if node.is_composite or not node.options.run_by_core)
        self._ops = {node.key for node in counted if not node.origin}
        self._seen: set[tuple[int, ...]] = set()
        self._expected: list[Sequence[Array]] = []
        self._max_loop_turns = max_loop_turns
        self._onnx = OnnxNodes(graph, samples, stream, max_loop_turns, self._passes)

        def wants_whole(node: Node) -> bool:
            return bool(dumps) or any(backend.claims_whole(node) for backend in backends)

        self._reference = Reference(reference, graph, self, max_loop_turns, wants_whole)
        self._backend_runs = [
            BackendRun(backend, self._reference.uses, self._reference.replay)
            for backend in backends
        ]
        self._dump_run = (
            DumpRun(dumps, graph, self._reference, dumps_declare, max_loop_turns) if dumps else None
        )

    def run(self, model: str, outputs: Sequence[Value], repro: Path | None) -> DiffReport:
        for sample, arrays in enumerate(self._samples):
            if sample and not self._stream:
                self._reference.reset()
            expected = [array.copy() for array in self._reference.run(arrays)]
            for backend_run in self._backend_runs:
                backend_run.end_sample()
            if self._dump_run:
                self._dump_run.judge.end_sample()
            self._expected.append(expected)
            self._seen.clear()
            self._report_progress()
        found = {
            run.backend.name: self._conclude(run, outputs, repro) for run in self._backend_runs
        }
        if self._dump_run:
            found[DUMP] = self._dump_run.conclude(self._samples, self._expected, outputs, repro)
        reference = self._reference
        if repro and reference.backend.name != DEFINITION:
            diff_repros.save_ops(
                repro,
                reference.backend,
                reference.collector,
                DEFINITION,
                reference.replay,
                self._onnx,
            )
        report = DiffReport(model, reference.backend.name, len(self._samples), found)
        report.reference_faults, report.notes = reference.faults, self._notes()
        return report

    def judge(self, call: RecordedCall, judge: Judge) -> None:
        for backend_run in self._backend_runs:
            if self._is_own_reference(backend_run.backend, call.node):
                reason = f"it is the reference too, and {DEFINITION} has no kernel to check it with"
                backend_run.collector.add_error(call, Decline(reason))
            else:
                backend_run.add(call, judge)

    def finish(self, call: RecordedCall) -> None:
        @cache
        def on_other_data() -> tuple[RecordedCall, Judge] | None:
            for other in second_call.on_other_data([call], self._reference.replay) or ():
                return other, self._reference.judge_of(other)
            return None

        for backend_run in self._backend_runs:
            backend_run.finish(call, on_other_data)
        if self._dump_run:
            self._dump_run.judge.add(call)
        self._seen |= self._ops & {call.node.key[-2:]}
        self._report_progress()

    def _passes(self, backend: Backend, graph: Graph, feeds: Sequence[Array]) -> bool:
        limits = self._max_loop_turns, self._stream, Declarations()
        other = DiffSession(graph, definition(), [backend], [], [feeds], lambda *_: None, *limits)
        return other.run("", graph.outputs, None).passed

    def _report_progress(self) -> None:
        count = len(self._ops)
        self._progress(len(self._expected) * count + len(self._seen), len(self._samples) * count)

    def forget(self, values: Sequence[Value]) -> None:
        for backend_run in self._backend_runs:
            backend_run.forget(values)

    def _is_own_reference(self, backend: Backend, node: Node) -> bool:
        if backend.name != self._reference.backend.name or node.is_composite:
            return False
        return not definition().claims(node.op, node.dtype)

    def _conclude(
        self, backend_run: BackendRun, outputs: Sequence[Value], repro: Path | None
    ) -> BackendFindings:
        found = BackendFindings(backend_run.collector.close())
        reference = self._reference
        for run in backend_run.fused.verdicts:
            finding = RunFinding.of(run.graph, run.verdict, run.summary, run.symptom)
            found.runs.append(finding)
            if repro and run.verdict.failed:
                diff_repros.save_run(
                    repro, backend_run.backend, run, finding, reference.backend.name, self._onnx
                )
        if repro:
            diff_repros.save_ops(
                repro,
                backend_run.backend,
                backend_run.collector,
                reference.backend.name,
                reference.replay,
                self._onnx,
            )
        if any(op.calls for op in found.ops):
            self._run_end_to_end(backend_run, found, outputs)
        backend = backend_run.backend
        backend_run.collector.reviews.conclude(found, backend.name, backend.declarations)
        return found

    def _run_end_to_end(
        self, backend_run: BackendRun, found: BackendFindings, outputs: Sequence[Value]
    ) -> None:
        """Measure drift as a user would see it: with fusion, and through control flow and state."""
        if any(run.verdict.failed and run.verdict is not Verdict.WRONG for run in found.runs):
            return
        loops = any(node.op == "WHILE" for part in self._graph.with_bodies() for node in part.nodes)
        if loops and found.verdict is Verdict.WRONG:
            found.notes.append("It was not run end to end: with a wrong op, a loop may never end.")
            return
        drifts = blank_drifts(outputs)
        try:
            selector = Selector([backend_run.restricted(), *self._reference.backends])
            executor = Executor(self._graph, selector, STRICT, max_loop_turns=self._max_loop_turns)
            for sample, arrays in enumerate(self._samples):
                if sample and not self._stream:
                    executor.reset()
                for row in zip(drifts, executor.run(arrays), self._expected[sample], strict=True):
                    add_output(row[0], sample, *row[1:])
        except BackendError as error:
            verdict = Verdict.of_error(error)
            found.runs.append(RunFinding.of(self._graph, verdict, str(error), error.symptom))
        except (Decline, InputError, ModelError) as error:  # drift can spoil an index or a shape
            found.notes.append(f"The model did not run end to end: {error}")
        else:
            found.outputs = drifts

    def _notes(self) -> list[str]:
        reference, notes = self._reference, []
        if declined := reference.declined:
            notes.append(
                f"{DEFINITION} is the reference for {len(declined)} ops that "
                f"{reference.backend.name} declined, the first of them op {declined[0].label}."
            )
        reached = {key[-2:] for key in reference.collector.ops}
        main = {node.key for node in self._graph.nodes}
        if unreached := len(self._ops - reached - main):
            notes.append(f"{unreached} ops lie in branches that these inputs do not reach.")
        return notes
