"""Where a run's time goes, and how near each op comes to the machine's peak."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from onert_core.config import Settings
from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node
from onert_core.measure import clock
from onert_core.measure.macs import multiply_adds
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, Hints, Timings
from onert_core.runtime.executor import Executor
from onert_core.runtime.steps import Step

_PEAK_BACKEND = "cpu_llvm"


@dataclass(frozen=True)
class Row:
    """The time of one op, or of several ops that a backend has fused."""

    indices: list[int]
    ops: list[str]
    backend: str
    seconds: float
    macs_per_second: float | None
    share_of_peak: float | None
    main_op: str
    """The op with the most multiply-adds, or else the first. A composite goes by its own name."""
    dtype: str
    name: str
    """That op's name in the model, or the name of its result."""
    shapes: str
    """That op's first two operands and its result, as in `[1, 8] [4, 8] -> [1, 4]`."""


def profile(graph: Graph, settings: Settings, arrays: Sequence[Array], seconds: float) -> list[Row]:
    """Time each op or fused group: its best time for one call, times its calls per run.

    A compiled run is split into its fused groups if its compiler has the ability `profile`.
    """
    taken = defaultdict[tuple[Backend, tuple[Node, ...]], list[tuple[float, int]]](list)

    def timed(step: Step) -> Step:
        def run(*inputs: Array) -> Sequence[Array]:
            started = time.perf_counter()
            results = step.run(*inputs)
            whole = [(step.graph.nodes, time.perf_counter() - started)]
            timings = _compiler_timings(step, inputs)
            parts = defaultdict[tuple[Node, ...], list[float]](list)
            for nodes, spent in whole if timings is None else timings:
                parts[tuple(nodes)].append(spent)
            for nodes, times in parts.items():  # a group in a loop comes once for each turn
                taken[step.backend, nodes].append((sum(times) / len(times), len(times)))
            return results

        return replace(step, run=run)

    hints, turns = Hints(threads=settings.threads), settings.max_loop_turns
    executor = Executor(graph, settings.selector(), hints, max_loop_turns=turns, instrument=timed)
    executor.run(arrays)
    taken.clear()  # constants were computed once, while planning
    runs = len(clock.samples(lambda: executor.run(arrays), seconds)) + 1
    labels = {node.key: node for part in executor.graph.with_bodies() for node in part.nodes}
    rows = [
        (
            _row(backend, nodes, min(times)[0], sum(n for _, n in times) / runs, labels),
            backend,
            nodes,
        )
        for (backend, nodes), times in taken.items()
    ]
    return _with_shares(rows, settings.threads)


def _compiler_timings(step: Step, inputs: Sequence[Array]) -> Timings | None:
    abilities = step.backend.abilities
    if abilities is None or step.backend.kernel_of(step.graph.nodes[0]):
        return None
    return abilities.profile(step.run, inputs)


def _row(
    backend: Backend,
    nodes: Sequence[Node],
    seconds: float,
    calls: float,
    labels: Mapping[tuple[int, ...], Node],
) -> Row:
    """`labels` holds the model's own nodes. A group without nodes only copies results."""
    macs = sum(map(multiply_adds, nodes))
    rate = macs / seconds if macs and seconds else None
    described = ("copy", "", "", "")
    if main := max(nodes, key=multiply_adds, default=None):
        user = labels.get([*main.origin.chain()][-1].key, main) if main.origin else main
        name = user.name or (user.outputs[0].name if user.outputs else "")
        shapes = [
            [str(list(v.shape)) for v in end if v] for end in (main.inputs[:2], main.outputs[:1])
        ]
        described = user.op, main.dtype, name, " -> ".join(map(" ".join, shapes))
    indices, ops = [node.key[-1] for node in nodes], [node.op for node in nodes]
    return Row(indices, ops, backend.name, seconds * calls, rate, None, *described)


def _with_shares(rows: Sequence[tuple[Row, Backend, Sequence[Node]]], threads: int) -> list[Row]:
    """Rate each product against its peak.

    A peak is itself measured, and other work may have slowed that. So it is raised to the highest
    rate that any op of its kind has reached.
    """
    kinds = [(backend, _arithmetic(nodes)) for _, backend, nodes in rows]
    peaks: dict[tuple[Backend, str], float] = {}
    for (row, _, _), kind in zip(rows, kinds, strict=True):
        if row.macs_per_second and (peak := _peak(*kind)):
            peaks[kind] = max(peaks.get(kind, peak * threads), row.macs_per_second)
    return [
        replace(row, share_of_peak=row.macs_per_second / peaks[kind])
        if row.macs_per_second and kind in peaks
        else row
        for (row, _, _), kind in zip(rows, kinds, strict=True)
    ]


def _arithmetic(nodes: Sequence[Node]) -> str:
    """The dtype whose peak applies. 4-bit weights have one of their own."""
    main = max(nodes, key=multiply_adds, default=None)
    if main is None or not multiply_adds(main):
        return ""
    return "qint4" if main.op == "FULLY_CONNECTED" and main.inputs[1].bits else main.dtype


@cache
def _peak(backend: Backend, dtype: str) -> float | None:
    """One core's multiply-adds per second: the backend's own figure, or else this processor's."""
    if backend.abilities and (own := backend.abilities.peak_macs_per_second(dtype)):
        return own
    cpu = registry.get_backend(_PEAK_BACKEND)
    return None if backend is cpu else _peak(cpu, dtype)
