"""Turn the failures that a diff found into repros."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from onert_core.dtypes import Array
from onert_core.formats import read_model, write_model
from onert_core.ir.graph import Graph, Node, Value
from onert_core.judge import Verdict
from onert_core.plugin.backend import Backend
from onert_core.runtime.judges import Judges
from onert_core.runtime.replay import Replayer
from onert_core.util.errors import Error
from onert_core.verify.calls import RunNode, recorded_inputs, stream_calls
from onert_core.verify.diff.collector import Collector
from onert_core.verify.diff.dump_judge import DumpJudge
from onert_core.verify.diff.onnx_nodes import OnnxNodes, onnx_key
from onert_core.verify.findings import OpFinding, RunFinding
from onert_core.verify.fused import RunVerdict
from onert_core.verify.repro import (
    folder_name,
    loses_its_rounding,
    write_c_header,
    write_dump_repro,
    write_repro,
)
from onert_core.verify.shrink_node import shrink

# Each crash costs a new worker process, and each hang the whole timeout.
_TRIES = {Verdict.WRONG: 400, Verdict.ERROR: 200, Verdict.CRASHED: 50, Verdict.TIMEOUT: 0}

_Case: TypeAlias = tuple[Graph, Sequence[Array]]
"""A graph, and an array for each of its inputs."""


def save_ops(
    root: Path,
    backend: Backend,
    collector: Collector,
    reference: str,
    run_reference: RunNode,
    onnx: OnnxNodes,
) -> None:
    """Write a repro for each failed op, cut down as far as it still fails in the same way.

    For an op in the body of an ONNX node, the model holds that node, and `case.h` holds the op.
    """
    run, judges = Replayer(backend), Judges(backend.declarations)
    outer_calls = onnx.calls([call.node for call in collector.failures.values()])
    for key, call in collector.failures.items():
        finding = collector.ops[key]
        fails = partial(_fails, finding.verdict, run, run_reference, judges)
        tries = _TRIES[finding.verdict]
        case = own_case = _case(*shrink(call.node, call.inputs, fails, tries))
        body_fails = partial(_body_fails, call.node.op, fails, run_reference)
        for outer in outer_calls[onnx_key(call.node)]:
            if body_fails(outer.node, outer.inputs):
                smallest = _case(*shrink(outer.node, outer.inputs, body_fails, tries))
                case = smallest if onnx.fails_as_a_file(backend, *smallest) else case
                break
        case = _keeping_ties(case, backend, onnx)
        folder = root / folder_name(backend.name, f"op{finding.label}", finding.op)
        summary = f"Cut from {call.node}: {finding.summary}"
        finding.repro = _save(folder, case, backend, reference, summary, finding.verdict)
        if case is not own_case:
            write_c_header(folder, *own_case)


def save_run(
    root: Path,
    backend: Backend,
    run: RunVerdict,
    finding: RunFinding,
    reference: str,
    onnx: OnnxNodes,
) -> None:
    own_case = run.graph, [run.feeds[value] for value in run.graph.inputs]
    outer_cases = (
        _cut([call.node for call in calls], recorded_inputs(calls))
        for calls in onnx.around(run.graph.nodes)
    )
    case = next((one for one in outer_cases if onnx.fails_as_a_file(backend, *one)), own_case)
    case = _keeping_ties(case, backend, onnx)
    folder = root / folder_name(backend.name, finding.label)
    finding.repro = _save(folder, case, backend, reference, run.summary, run.verdict)


def _keeping_ties(case: _Case, backend: Backend, onnx: OnnxNodes) -> _Case:
    """The case as ONNX's QDQ groups, if it fails only when ties round to even."""
    graph, feeds = case
    if not loses_its_rounding(graph) or onnx.fails_as_a_file(backend, graph, feeds):
        return case
    with suppress(Error):
        as_onnx = read_model(write_model(graph, "onnx")).main
        if onnx.fails_as_a_file(backend, as_onnx, feeds):
            return as_onnx, feeds
    return case


def _case(node: Node, inputs: Sequence[Any]) -> _Case:
    return _cut([node], dict(zip(node.inputs, inputs, strict=True)))


def _cut(nodes: Sequence[Node], given: Mapping[Value, Array]) -> _Case:
    graph = Graph.cut(nodes)
    return graph, [given[value] for value in graph.inputs]


def _save(
    folder: Path, case: _Case, backend: Backend, reference: str, summary: str, verdict: Verdict
) -> str:
    fatal, declared = verdict in (Verdict.CRASHED, Verdict.TIMEOUT), backend.declarations
    write_repro(folder, *case, backend.name, reference, summary, isolate=fatal, declared=declared)
    return str(folder)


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


def _fails(
    verdict: Verdict,
    run: RunNode,
    run_reference: RunNode,
    judges: Judges,
    node: Node,
    inputs: Sequence[Any],
) -> bool:
    try:
        right = run_reference(node, inputs)
    except Error:  # a slice may leave an index out of range
        return False
    try:
        return judges(node, inputs, right)(run(node, inputs)).verdict is verdict
    except Error as error:
        return Verdict.of_error(error) is verdict


def _body_fails(
    op: str, fails: Callable[..., bool], run_reference: RunNode, node: Node, inputs: Sequence[Any]
) -> bool:
    """Whether one of the ops called `op` in the body of a composite fails."""
    (body,) = node.bodies
    calls = stream_calls(body.nodes, dict(zip(body.inputs, inputs, strict=True)), run_reference)
    try:
        return any(call.node.op == op and fails(call.node, call.inputs) for call in calls)
    except Error:
        return False
