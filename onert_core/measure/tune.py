"""Find the fastest placement of a model's ops on some backends."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from onert_core import config
from onert_core.config.select import Selector
from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Model, Node, Value
from onert_core.judge.judgement import Judge
from onert_core.measure import clock
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, Hints
from onert_core.plugin.definition import DEFINITION
from onert_core.runtime.backends import resolve
from onert_core.runtime.declared import with_declarations
from onert_core.runtime.executor import Executor
from onert_core.runtime.judges import Judges
from onert_core.runtime.runner import Runner, entry_point
from onert_core.runtime.steps import place, prepare
from onert_core.spec.nodes import make_node
from onert_core.spec.pattern import Pattern
from onert_core.util import versions
from onert_core.util.errors import Error, Unsupported
from onert_core.util.wording import counted, printable

_SECONDS_PER_OP = 0.003
_SECONDS_PER_PLAN = 0.2
_LARGE_CROSSING_BYTES = 1 << 18


@dataclass(frozen=True)
class Cost:
    """What one node costs on one backend, in seconds."""

    inside: float
    """Its time when the node before it is on the same backend."""
    crossing: float
    """The extra time to enter and leave the backend, when the node before it is on another."""
    is_approximate: bool = False
    """Whether its result is legal only by what the backend declares, such as float16."""


@dataclass(frozen=True)
class Candidate:
    """A placement that was timed, as the settings that give it."""

    title: str
    backends: list[str]
    select: dict[str, str]
    seconds: float
    approximate: Mapping[str, int]
    """For each backend, how many of its ops are legal only by its declarations."""

    @property
    def warnings(self) -> list[str]:
        return [
            f"{name} gets {counted(count, 'op')} on which it is only as accurate as it declares."
            for name, count in self.approximate.items()
        ]

    def to_toml(self, model: str, threads: int) -> str:
        import tomli_w

        table: dict[str, Any] = {
            "format": versions.CONFIG,
            "backends": self.backends,
            "threads": threads,
        }
        if self.select:
            table["select"] = self.select
        time = f"{self.seconds * 1e6:,.1f} us"
        comments = [f"The fastest placement found for {model}: {time}.", *self.warnings]
        return "".join(f"# {printable(line)}\n" for line in comments) + tomli_w.dumps(table)


def tune(
    model: Model,
    signature: str | None,
    backends: Sequence[str],
    arrays: Sequence[Array],
    threads: int,
    progress: Callable[[int, int], None],
) -> list[Candidate]:
    """Time the whole model under several placements, and return them with the fastest first.

    One placement comes from the time of each op alone. Those times miss what fusion gains, so for
    each backend there is also a placement that gives it every op that it can run.
    A backend does not get an op on which it is wrong, by the op's contract and its declarations.
    """
    graph = entry_point(model, signature)[0]
    settings = config.resolve(package=model.settings)
    declared = [with_declarations(resolve(name), settings) for name in backends]
    hints = Hints(threads=threads, max_loop_turns=settings.max_loop_turns)
    costs = _measure_ops(graph, declared, arrays, hints, progress)
    pinned = _ops_of_claimed_composites(graph, backends, costs)
    candidates = {
        f"{name} wherever it can": [
            name if name in row else _fastest(row) for row in costs.values()
        ]
        for name in backends
    }
    candidates["the fastest mix, by per-op times"] = cheapest_path(list(costs.values()))
    plans: list[Candidate] = []
    for title, chosen in candidates.items():
        counts = Counter(chosen)
        order = sorted(backends, key=lambda name: -counts[name])
        pairs = zip(costs, chosen, strict=True)
        select = {key: name for key, name in pairs if name != order[0] or key in pinned}
        if any((plan.backends[0], plan.select) == (order[0], select) for plan in plans):
            continue
        # "*" overrides the rules of a config file, such as one from an earlier tuning.
        rules = select | {"*": ",".join(order)}
        with Runner(model, order, rules, False, threads, signature) as runner:
            seconds = clock.best(partial(runner.run, list(arrays)), _SECONDS_PER_PLAN)
        rows = zip(chosen, costs.values(), strict=True)
        approximate = Counter(name for name, row in rows if row[name].is_approximate)
        plans.append(Candidate(title, order, select, seconds, approximate))
    return sorted(plans, key=lambda plan: plan.seconds)


def cheapest_path(costs: Sequence[Mapping[str, Cost]]) -> list[str]:
    """Choose a backend for each node so that the total cost, with crossings, is the smallest."""
    totals: dict[str, float] = {"": 0.0}
    came_from: list[dict[str, str]] = []
    for row in costs:
        best = min(totals, key=totals.__getitem__)
        reached, origins = {}, {}
        for name, cost in row.items():
            stay, cross = totals.get(name, math.inf), totals[best] + cost.crossing
            reached[name], origins[name] = (
                min(stay, cross) + cost.inside,
                name if stay <= cross else best,
            )
        totals = reached
        came_from.append(origins)
    path = [min(totals, key=totals.__getitem__)]
    for origins in reversed(came_from):
        path.append(origins[path[-1]])
    return path[-2::-1]


def _fastest(row: Mapping[str, Cost]) -> str:
    return min(row, key=lambda name: row[name].inside + row[name].crossing)


def _ops_of_claimed_composites(
    graph: Graph, backends: Sequence[str], keys: Iterable[str]
) -> set[str]:
    """Their `select` keys. A rule for each keeps an unjudged fused kernel from running."""
    composites = (node for part in graph.with_bodies() for node in part.nodes if node.is_composite)
    claimed = [node for node in composites if any(resolve(b).claims_whole(node) for b in backends)]
    if any(node.options.builds_body for node in claimed):  # Its ops are not known from the graph.
        return set(keys)
    return {str(Pattern(node=inner.key[:2])) for node in claimed for inner in node.bodies[0].nodes}


def _measure_ops(
    graph: Graph,
    backends: Sequence[Backend],
    arrays: Sequence[Array],
    hints: Hints,
    progress: Callable[[int, int], None],
) -> dict[str, dict[str, Cost]]:
    """For each node, under its `select` key, its cost on each backend that gets it right."""
    names = [backend.name for backend in backends]
    judges = {backend: Judges(backend.declarations) for backend in backends}
    costs: dict[str, dict[str, Cost]] = {}
    count = sum(len(part.nodes) for part in graph.with_bodies())

    def observe(node: Node, _: str, inputs: Sequence[Any], results: Sequence[Array]) -> Any:
        key = str(Pattern(node=(node.subgraph, node.index)))
        if key not in costs and node.options.reads_data and Graph.cut([node]).inputs:
            standard = Judge(node, inputs, results)
            found = {b.name: _cost(b, judges[b], standard, hints) for b in backends}
            costs[key] = {name: cost for name, cost in found.items() if cost}
            if not costs[key]:
                raise Unsupported(
                    f"{node}: none of {', '.join(names)} runs it correctly. Add -b {DEFINITION}."
                )
            progress(len(costs), count)
        return results

    selector = Selector([DEFINITION, *names])
    Executor(graph, selector, Hints(), observe, max_loop_turns=hints.max_loop_turns).run(arrays)
    return costs


def _cost(backend: Backend, judges: Judges, standard: Judge, hints: Hints) -> Cost | None:
    """The cost of the call that `standard` judges, or None if the backend fails on it."""
    node, inputs, expected = standard.probe.node, standard.probe.inputs, standard.probe.reference
    graph, given = Graph.cut([node]), dict(zip(node.inputs, inputs, strict=True))
    feeds = [given[value] for value in graph.inputs]
    try:
        compiled = prepare(backend, graph, hints)
        results, judge = compiled(*feeds), judges.adapt(standard)
        if judge(results).verdict.failed:
            return None
        is_approximate = judge is not standard and standard(results).verdict.failed
        alone = clock.best(lambda: compiled(*feeds), _SECONDS_PER_OP)
        joins_runs = place(backend, node, hints).kernel is None
    except Error:
        return None
    if not joins_runs:
        return Cost(alone, 0.0, is_approximate)
    per_call, per_byte = _crossing_rates(backend)
    crossing = min(alone, per_call + per_byte * sum(a.nbytes for a in (*feeds, *expected)))
    return Cost(alone - crossing, crossing, is_approximate)


@cache
def _crossing_rates(backend: Backend) -> tuple[float, float]:
    """The seconds per call and per byte to enter and leave a backend, timed on a trivial op."""

    def seconds(count: int) -> float:
        x, zero = Value.of("float32", [count]), Value.of("float32", [], data=np.zeros(()))
        graph = Graph.cut([make_node(registry.find_spec("MAXIMUM")(), [x, zero])])
        return clock.best(partial(prepare(backend, graph), np.ones(count, np.float32)), 0.02)

    try:
        small, large = seconds(1), seconds(_LARGE_CROSSING_BYTES // 8)
    except Error:
        return 0.0, 0.0
    return small, max(large - small, 0) / _LARGE_CROSSING_BYTES
