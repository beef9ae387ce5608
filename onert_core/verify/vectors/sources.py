"""Where vectors come from: the calls of a model's ops, or generated cases."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from onert_core import config
from onert_core.config.select import Selector
from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node
from onert_core.judge.real import run_definition
from onert_core.passes import mark_origins
from onert_core.plugin import registry
from onert_core.plugin.backend import Hints
from onert_core.plugin.definition import definition
from onert_core.runtime.executor import Executor
from onert_core.util.errors import ConfigError
from onert_core.util.wording import counted
from onert_core.verify.calls import RecordedCall
from onert_core.verify.conformance.cells import Cell, matching_cells
from onert_core.verify.conformance.results import GRAPHS
from onert_core.verify.conformance.sampler import chosen_cases

AddCall: TypeAlias = Callable[[RecordedCall], None]

_MOST_CALLS_PER_RUN = 8
"""An op in a loop may be called thousands of times."""


def add_model_calls(
    add: AddCall, graph: Graph, samples: Sequence[Sequence[Array]], stream: bool
) -> list[str]:
    """Run the model on each sample, pass on each op's call, and say what was left out."""
    graph = mark_origins(graph)
    calls: Counter[tuple[int, ...]] = Counter()
    reached, cut_short = set(), set()

    def observe(node: Node, _: str, inputs: Sequence[Any], outputs: Sequence[Array]) -> Any:
        reached.add(node.key[:2])
        calls[node.key] += 1
        if calls[node.key] > _MOST_CALLS_PER_RUN:
            cut_short.add(node.key)
        else:
            add(RecordedCall(node, inputs, outputs))
        return outputs

    turns = config.resolve().max_loop_turns
    executor = Executor(graph, Selector([definition()]), Hints(), observe, max_loop_turns=turns)
    for arrays in samples:
        executor.run(arrays)
        calls.clear()
        if not stream:
            executor.reset()
    nodes = (node for part in graph.with_bodies() for node in part.nodes)
    ops = {n.key[:2] for n in nodes if not n.options.run_by_core and not n.is_composite}
    notes = []
    if unreached := len(ops - reached):
        notes.append(f"These inputs do not reach {counted(unreached, 'op')} of the model.")
    if cut_short:
        notes.append(
            f"For {counted(len(cut_short), 'op')} in loops, only the first "
            f"{_MOST_CALLS_PER_RUN} calls of each run have vectors."
        )
    return notes


def cells_of(patterns: Sequence[str]) -> list[Cell]:
    cells = list(dict.fromkeys(cell for pattern in patterns for cell in matching_cells(pattern)))
    if any(cell.op == GRAPHS for cell in cells):
        raise ConfigError("a vector holds one op, so --op cannot ask for random graphs.")
    return cells


def add_generated_calls(add: AddCall, cells: Sequence[Cell], count: int, seed: int) -> None:
    """Pass on `count` cases of each cell. A node's index is the number of its case."""
    specs = registry.all_specs()
    cases = (c for cell in cells for c in chosen_cases(specs[cell.op], cell.dtype, count, seed))
    for number, case in enumerate(cases):
        node = replace(case.node, index=number)
        add(RecordedCall(node, case.arrays, run_definition(node, case.arrays)))
