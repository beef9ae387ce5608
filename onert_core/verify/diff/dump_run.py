"""Turn the verdicts on the tensors of some dumps into findings, like those on a backend."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Value
from onert_core.judge import Verdict
from onert_core.numerics import Declarations
from onert_core.runtime.declared import DUMP
from onert_core.runtime.judges import Judges
from onert_core.verify.diff import repros
from onert_core.verify.diff.drift import add_output, blank_drifts
from onert_core.verify.diff.dump import Dump
from onert_core.verify.diff.dump_judge import DumpJudge
from onert_core.verify.diff.dump_outputs import OutputJudge, has_state
from onert_core.verify.diff.reference import Reference
from onert_core.verify.findings import BackendFindings, RunFinding


class DumpRun:
    """`judge` takes the reference's calls, one sample for each dump. Then call `conclude`."""

    def __init__(
        self,
        dumps: Sequence[Dump],
        graph: Graph,
        reference: Reference,
        declarations: Declarations,
        max_loop_turns: int,
    ) -> None:
        judges = Judges(declarations)
        self.judge = DumpJudge(dumps, graph, reference.replay, judges)
        self._output_judge = OutputJudge(graph, reference, max_loop_turns, judges)
        self._graph = graph

    def conclude(
        self,
        samples: Sequence[Sequence[Array]],
        expected: Sequence[Sequence[Array]],
        outputs: Sequence[Value],
        repro: Path | None,
    ) -> BackendFindings:
        """`expected` has the reference's outputs for each sample."""
        judged = self.judge
        found = BackendFindings(judged.collector.close())
        for key, run in judged.runs.items():
            finding = RunFinding.of(run.graph, run.verdict, run.summary)
            found.runs.append(finding)
            if repro and run.verdict.failed:
                repros.save_captured_run(repro, judged, key, finding)
        drifts = blank_drifts(outputs)
        for sample, dump in enumerate(judged.dumps):
            self._judge_outputs(found, sample, samples[sample], expected[sample])
            for drift, value, right in zip(drifts, outputs, expected[sample], strict=True):
                if (captured := dump.get(replace(value, shape=right.shape))) is not None:
                    add_output(drift, sample, captured, right)
        found.outputs = [drift for drift in drifts if drift.size]
        found.undecided |= any(judged.undecided.values())
        found.notes += self._notes()
        if repro:
            repros.save_captured_ops(repro, judged)
        judged.collector.reviews.conclude(found, DUMP, judged.judges.declarations)
        return found

    def _notes(self) -> list[str]:
        notes = []
        if unknown := list(dict.fromkeys(key for dump in self.judge.dumps for key in dump.unknown)):
            notes.append(
                f'{len(unknown)} keys, such as "{unknown[0]}", name no tensor that the '
                "model computes, and were left out."
            )
        if undecided := self.judge.undecided:
            notes.append(
                f"Not judged in every run: op {', '.join(map(str, undecided))}. The result "
                "differs, but depends on state or another value that the dump does not hold."
            )
        return notes

    def _judge_outputs(
        self,
        found: BackendFindings,
        sample: int,
        inputs: Sequence[Array],
        expected: Sequence[Array],
    ) -> None:
        """Judge a dump's outputs from its inputs, where no op's contract has covered them."""
        graph, dump = self._graph, self.judge.dumps[sample]
        core_ops = [n for n in graph.nodes if n.options.run_by_core and not n.is_composite]
        unjudged = {value for node in core_ops for value in node.outputs}
        # Another state can explain any output, so then only those that no op covers count.
        covers_all = not has_state(graph) and (self.judge.undecided or core_ops)
        pairs = enumerate(zip(graph.outputs, expected, strict=True))
        wanted = {
            at: replace(v, shape=a.shape) for at, (v, a) in pairs if covers_all or v in unjudged
        }
        captured = {at: a for at, value in wanted.items() if (a := dump.get(value)) is not None}
        if not captured or found.verdict.failed:
            return
        verdict, summary = self._output_judge(inputs, expected, captured)
        if verdict is Verdict.DECLINED:
            found.undecided = True
            found.notes.append(
                f"Run {sample} was not judged. Its outputs differ, but depend on state or on an "
                f"unspecified result: {summary}."
            )
        else:
            found.runs.append(RunFinding.of(graph, verdict, summary))
