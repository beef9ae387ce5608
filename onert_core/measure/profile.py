"""Where a run's time goes, and how near each op comes to the machine's peak."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from onert_core.config import Settings
from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node
from onert_core.measure import clock
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, Hints, Timings
from onert_core.runtime.executor import Executor
from onert_core.runtime.steps import Step

_PEAK_BACKEND = "cpu_llvm"
_PRODUCTS = ("CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D", "FULLY_CONNECTED", "BATCH_MATMUL")
_TRANSPOSED = ("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE", "Convolution2DTransposeBias")


@dataclass(frozen=True)
class Row:
    """The time of one op, or of several ops that a backend has fused."""

    indices: list[int]
    ops: list[str]
    backend: str
    seconds: float
    macs_per_second: float | None
    share_of_peak: float | None


def profile(graph: Graph, settings: Settings, arrays: Sequence[Array], seconds: float) -> list[Row]:
    """Time each op or fused group: its best time, multiplied by its calls per run.

    A compiled run is split into its fused groups if its compiler has the ability `profile`.
    """
    taken = defaultdict[tuple[Backend, tuple[Node, ...]], list[float]](list)

    def timed(step: Step) -> Step:
        def run(*inputs: Array) -> Sequence[Array]:
            started = time.perf_counter()
            results = step.run(*inputs)
            whole = [(step.graph.nodes, time.perf_counter() - started)]
            timings = _compiler_timings(step, inputs)
            parts = defaultdict[tuple[Node, ...], float](float)
            for nodes, spent in whole if timings is None else timings:
                parts[tuple(nodes)] += spent
            for nodes, spent in parts.items():
                taken[step.backend, nodes].append(spent)
            return results

        return replace(step, run=run)

    hints, turns = Hints(threads=settings.threads), settings.max_loop_turns
    executor = Executor(graph, settings.selector(), hints, max_loop_turns=turns, instrument=timed)
    executor.run(arrays)
    taken.clear()  # constants were computed once, while planning
    runs = len(clock.samples(lambda: executor.run(arrays), seconds)) + 1
    return [
        _row(backend, nodes, min(times), len(times) / runs, settings.threads)
        for (backend, nodes), times in taken.items()
    ]


def _compiler_timings(step: Step, inputs: Sequence[Array]) -> Timings | None:
    abilities = step.backend.abilities
    if abilities is None or step.backend.kernel_of(step.graph.nodes[0]):
        return None
    return abilities.profile(step.run, inputs)


def multiply_adds(node: Node) -> int:
    """Count the multiply-adds of a convolution or a matrix product. Other ops give 0."""
    if node.op not in _PRODUCTS + _TRANSPOSED:
        return 0
    weights, result = node.inputs[1], node.outputs[0]
    if not result.size:
        return 0
    if node.op == "BATCH_MATMUL":
        return result.size * weights.shape[-1 if node.options.adj_y else -2]
    if node.op in _TRANSPOSED:
        x = node.inputs[node.options.dtype_operand]
        return weights.size * x.size // max(x.shape[-1], 1)
    return weights.size * result.size // result.shape[-1]


def _row(
    backend: Backend, nodes: Sequence[Node], seconds: float, calls: float, threads: int
) -> Row:
    macs = sum(map(multiply_adds, nodes))
    rate = macs / seconds if macs and seconds else None
    peak = _peak(backend, max(nodes, key=multiply_adds).dtype) if rate else None
    share = rate / (peak * threads) if rate and peak else None
    ops = [node.op for node in nodes]
    return Row([node.index for node in nodes], ops, backend.name, seconds * calls, rate, share)


@cache
def _peak(backend: Backend, dtype: str) -> float | None:
    """One core's multiply-adds per second: the backend's own figure, or else this processor's."""
    if backend.abilities and (own := backend.abilities.peak_macs_per_second(dtype)):
        return own
    cpu = registry.get_backend(_PEAK_BACKEND)
    return None if backend is cpu else _peak(cpu, dtype)
