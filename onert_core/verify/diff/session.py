"""One diff in progress: the reference, and everything that is compared with it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from onert_core.config.select import Selector
from onert_core.dtypes import QUANTIZED_KINDS, Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.judge import Verdict
from onert_core.judge.judgement import Judge
from onert_core.judge.real import DEFINITION
from onert_core.passes import mark_origins
from onert_core.plugin.backend import Backend
from onert_core.runtime.executor import Executor
from onert_core.runtime.replay import STRICT
from onert_core.util.errors import BackendError, Decline, InputError, ModelError
from onert_core.verify.calls import RecordedCall, op_key
from onert_core.verify.diff import repros as diff_repros
from onert_core.verify.diff.backend_run import BackendRun
from onert_core.verify.diff.drift import add_output
from onert_core.verify.diff.dump import Dump
from onert_core.verify.diff.dump_judge import DumpJudge
from onert_core.verify.diff.reference import Reference
from onert_core.verify.findings import BackendFindings, DiffReport, OutputDrift, RunFinding

DUMP = "dump"
"""What reports call the captured tensors, in place of a backend's name."""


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
    ) -> None:
        self._stream = stream
        graph = mark_origins(graph)
        self._graph, self._samples, self._progress = graph, samples, progress
        nodes = (node for part in graph.with_bodies() for node in part.nodes)
        self._ops = {op_key(node) for node in nodes if not node.options.run_by_core}
        self._seen: set[tuple[int, ...]] = set()
        self._expected: list[Sequence[Array]] = []
        self._max_loop_turns = max_loop_turns

        def wants_whole(node: Node) -> bool:
            return bool(dumps) or any(backend.claims_whole(node) for backend in backends)

        self._reference = Reference(reference, graph, self._add, max_loop_turns, wants_whole)
        self._backend_runs = [
            BackendRun(backend, graph, self._reference.replay) for backend in backends
        ]
        self._dump_judge = DumpJudge(dumps, graph, self._reference.replay) if dumps else None

    def run(self, model: str, outputs: Sequence[Value], repro: Path | None) -> DiffReport:
        for sample, arrays in enumerate(self._samples):
            if sample and not self._stream:
                self._reference.reset()
            expected = [array.copy() for array in self._reference.run(arrays)]
            for backend_run in self._backend_runs:
                backend_run.end_sample()
            if self._dump_judge:
                self._dump_judge.end_sample()
            self._expected.append(expected)
            self._seen.clear()
        found = {
            run.backend.name: self._conclude(run, outputs, repro) for run in self._backend_runs
        }
        if self._dump_judge:
            found[DUMP] = self._conclude_dumps(self._dump_judge, outputs, repro)
        reference = self._reference
        if repro and reference.backend.name != DEFINITION:
            diff_repros.save_ops(
                repro, reference.backend, reference.collector, DEFINITION, reference.replay
            )
        report = DiffReport(model, reference.backend.name, len(self._samples), found)
        report.reference_faults, report.notes = reference.faults, self._notes()
        return report

    def _add(self, call: RecordedCall, judge: Judge) -> None:
        for backend_run in self._backend_runs:
            backend_run.add(call, judge)
        if self._dump_judge:
            self._dump_judge.add(call)
        self._seen |= self._ops & {op_key(call.node)}
        count = len(self._ops)
        self._progress(len(self._expected) * count + len(self._seen), len(self._samples) * count)

    def _conclude(
        self, backend_run: BackendRun, outputs: Sequence[Value], repro: Path | None
    ) -> BackendFindings:
        found = BackendFindings(backend_run.collector.close())
        reference = self._reference
        for run in backend_run.runs.values():
            finding = RunFinding.of(run.graph, run.verdict, run.summary, run.symptom)
            found.runs.append(finding)
            if repro and run.verdict.failed:
                diff_repros.save_run(
                    repro, backend_run.backend.name, run, finding, reference.backend.name
                )
        if repro:
            diff_repros.save_ops(
                repro,
                backend_run.backend,
                backend_run.collector,
                reference.backend.name,
                reference.replay,
            )
        if any(op.calls for op in found.ops):
            self._run_end_to_end(backend_run, found, outputs)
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
        drifts = _drifts(outputs)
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

    def _conclude_dumps(
        self, judged: DumpJudge, outputs: Sequence[Value], repro: Path | None
    ) -> BackendFindings:
        found = BackendFindings(judged.collector.close())
        for key, run in judged.runs.items():
            finding = RunFinding.of(run.graph, run.verdict, run.summary)
            found.runs.append(finding)
            if repro and run.verdict.failed:
                diff_repros.save_captured_run(repro, run, judged.failed_in[key], finding)
        drifts = _drifts(outputs)
        for sample, dump in enumerate(judged.dumps):
            for drift, value, expected in zip(drifts, outputs, self._expected[sample], strict=True):
                if (captured := dump.get(replace(value, shape=expected.shape))) is not None:
                    add_output(drift, sample, captured, expected)
        found.outputs = [drift for drift in drifts if drift.size]
        if unknown := list(dict.fromkeys(key for dump in judged.dumps for key in dump.unknown)):
            found.notes.append(
                f'{len(unknown)} keys, such as "{unknown[0]}", name no tensor that the '
                "model computes, and were left out."
            )
        if judged.undecided:
            found.notes.append(
                f"Not judged in every run: op {', '.join(map(str, judged.undecided))}. The result "
                "differs, but depends on state or another value that the dump does not hold."
            )
        if repro:
            diff_repros.save_captured_ops(repro, judged)
        return found

    def _notes(self) -> list[str]:
        reference, notes = self._reference, []
        if declined := reference.declined:
            notes.append(
                f"{DEFINITION} is the reference for {len(declined)} ops that "
                f"{reference.backend.name} declined, the first of them op {declined[0].label}."
            )
        if unreached := len(self._ops - reference.collector.ops.keys()):
            notes.append(f"{unreached} ops lie in branches that these inputs do not reach.")
        return notes


def _drifts(outputs: Sequence[Value]) -> list[OutputDrift]:
    return [OutputDrift(v.name, "steps" if v.kind in QUANTIZED_KINDS else "") for v in outputs]
