"""Turn the failures that a diff found into repros."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.judge import Verdict
from onert_core.plugin.backend import Backend
from onert_core.runtime.judges import Judges
from onert_core.runtime.replay import Replayer
from onert_core.util.errors import Error
from onert_core.verify.calls import RecordedCall, RunNode, recorded_inputs
from onert_core.verify.diff.collector import Collector
from onert_core.verify.diff.dump_judge import DumpJudge
from onert_core.verify.findings import OpFinding, RunFinding
from onert_core.verify.fused import RunVerdict
from onert_core.verify.repro import folder_name, write_dump_repro, write_repro
from onert_core.verify.shrink_node import shrink

# Each crash costs a new worker process, and each hang the whole timeout.
_TRIES = {Verdict.WRONG: 400, Verdict.ERROR: 200, Verdict.CRASHED: 50, Verdict.TIMEOUT: 0}


def save_ops(
    root: Path, backend: Backend, collector: Collector, reference: str, run_reference: RunNode
) -> None:
    """Write a repro for each failed op, cut down as far as it still fails in the same way."""
    run, judges = Replayer(backend), Judges(backend.declarations)
    for key, call in collector.failures.items():
        finding = collector.ops[key]
        node, inputs = _smallest(call, finding.verdict, run, run_reference, judges)
        graph, given = Graph.cut([node]), dict(zip(node.inputs, inputs, strict=True))
        folder = root / folder_name(backend.name, f"op{finding.label}", finding.op)
        feeds = [given[value] for value in graph.inputs]
        summary = f"Cut from {call.node}: {finding.summary}"
        fatal = finding.verdict in (Verdict.CRASHED, Verdict.TIMEOUT)
        write_repro(
            folder,
            graph,
            feeds,
            backend.name,
            reference,
            summary,
            isolate=fatal,
            declared=backend.declarations,
        )
        finding.repro = str(folder)


def save_run(
    root: Path, backend: Backend, run: RunVerdict, finding: RunFinding, reference: str
) -> None:
    feeds = [run.feeds[value] for value in run.graph.inputs]
    folder = root / folder_name(backend.name, finding.label)
    fatal = run.verdict in (Verdict.CRASHED, Verdict.TIMEOUT)
    write_repro(
        folder,
        run.graph,
        feeds,
        backend.name,
        reference,
        run.summary,
        isolate=fatal,
        declared=backend.declarations,
    )
    finding.repro = str(folder)


def save_captured_ops(root: Path, judged: DumpJudge) -> None:
    """Write a repro for each failed op of a dump. With no backend to try, it cannot be shrunk."""
    for key, call in judged.collector.failures.items():
        finding = judged.collector.ops[key]
        folder = root / folder_name("dump", f"op{finding.label}", finding.op)
        graph = Graph.cut([call.node])
        _save_captured(folder, graph, recorded_inputs([call]), judged, key, finding)


def save_captured_run(root: Path, judged: DumpJudge, key: Any, finding: RunFinding) -> None:
    run = judged.runs[key]
    _save_captured(
        root / folder_name("dump", finding.label), run.graph, run.feeds, judged, key, finding
    )


def _save_captured(
    folder: Path,
    graph: Graph,
    given: Mapping[Value, Array],
    judged: DumpJudge,
    key: object,
    finding: OpFinding | RunFinding,
) -> None:
    dump, declared = judged.failed_in[key], judged.judges.declarations
    results = {value: array for value in graph.outputs if (array := dump.get(value)) is not None}
    tensors = [*(given[value] for value in graph.inputs), *results.values()]
    graph = replace(graph, outputs=(*results, *(v for v in graph.outputs if v not in results)))
    finding.repro = str(write_dump_repro(folder, graph, tensors, finding.summary, declared))


def _smallest(
    call: RecordedCall, verdict: Verdict, run: RunNode, run_reference: RunNode, judges: Judges
) -> tuple[Node, Sequence[Any]]:
    def fails(node: Node, inputs: Sequence[Any]) -> bool:
        try:
            right = run_reference(node, inputs)
        except Error:  # a slice may leave an index out of range
            return False
        try:
            return judges(node, inputs, right)(run(node, inputs)).verdict is verdict
        except Error as error:
            return Verdict.of_error(error) is verdict

    return shrink(call.node, call.inputs, fails, _TRIES[verdict])
