"""Judge a run of nodes that a backend takes as a whole, against the same backend op by op.

Fusing may round differently, so the two may differ by as much as `legal_drift` measures. Over a
long run that is a lot, and a fault may also vanish before the last output. So the run is judged in
short overlapping windows too.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.judge import Verdict
from onert_core.judge.compare import identical
from onert_core.plugin.backend import Backend
from onert_core.runtime.judges import Judges
from onert_core.runtime.replay import STRICT
from onert_core.runtime.watch import prepare_watched
from onert_core.util.errors import BackendError, Decline, InputError, Misbehaved
from onert_core.verify import second_call
from onert_core.verify.calls import RunNode, run_nodes, stream_calls
from onert_core.verify.legal_drift import pushing, unexplained_drift
from onert_core.verify.uses import Uses

_T = TypeVar("_T")

_SHORT = 3
"""A window of this many ops ends at every op, so each op's fused result is seen directly."""
_LONG = 12
"""Windows of this many ops overlap by half. They hold longer patterns, such as a layer norm."""
_MOST_FAILURES = 8
_ROUNDS = "differs from op by op no more than rounding can"


@dataclass(frozen=True)
class RunVerdict:
    graph: Graph
    feeds: Mapping[Value, Array]
    """An array for each of the graph's inputs."""
    verdict: Verdict
    summary: str
    symptom: str = ""


class RunJudge:
    """Judges the fused runs of one backend.

    `alone` runs one node on that backend, and `reference` runs it on the reference.
    """

    def __init__(self, backend: Backend, uses: Uses, alone: RunNode, reference: RunNode) -> None:
        self._backend, self._uses, self._alone = backend, uses, alone
        self._judges = Judges(backend.declarations)
        self._reference = self._judges.required(reference)

    def __call__(
        self, nodes: Sequence[Node], feeds: Mapping[Value, Array], *, thorough: bool
    ) -> list[RunVerdict]:
        """Each shortest part of the run that fails, or else one verdict on all of it.

        If `thorough`, the run is called three times, and its windows are judged even if its outputs
        are the same as op by op.
        """
        whole = self._judge(nodes, feeds, again=thorough)
        if whole.verdict is Verdict.TIMEOUT or (
            whole.verdict is Verdict.IDENTICAL and not thorough
        ):
            return [whole]
        failures, differs = self._judge_windows(nodes, feeds, _MOST_FAILURES if thorough else 1)
        if whole.verdict.failed and all(one.verdict is not whole.verdict for one in failures):
            failures.append(self._narrowed(whole, again=thorough))
        if differs and whole.verdict is Verdict.IDENTICAL:
            whole = replace(whole, verdict=Verdict.ROUNDING, summary=_ROUNDS)
        return failures or [whole]

    def compare(
        self, graph: Graph, feeds: Mapping[Value, Array], fused: Sequence[Array]
    ) -> tuple[Verdict, str]:
        """Judge the results of one call of a fused graph."""
        stepwise = run_nodes(graph.nodes, feeds, self._alone, graph.outputs)
        pairs = zip(graph.outputs, fused, strict=True)
        differing = {value: got for value, got in pairs if not identical(got, stepwise[value])}
        if not differing:
            return Verdict.IDENTICAL, "the same as op by op"
        # A few replays can all happen to stay close, and more cost little for a short run.
        rounds = 5 if len(graph.nodes) <= _LONG else 1
        pushes = (run for n in range(rounds) for run in pushing(self._reference, n, self._judges))
        if problem := unexplained_drift(graph, feeds, self._reference, pushes, differing, stepwise):
            return Verdict.WRONG, f"as one run, {problem}"
        return Verdict.ROUNDING, _ROUNDS

    def _judge_windows(
        self, nodes: Sequence[Node], feeds: Mapping[Value, Array], most: int
    ) -> tuple[list[RunVerdict], bool]:
        """The windows that fail, and whether any differs. Each op lies in a few of them."""
        failures: list[RunVerdict] = []
        differing: set[Node] = set()
        for window, given in self._windows(nodes, feeds):
            while any(set(one.graph.nodes) <= set(window) for one in failures):
                window = window[1:]
            if len(window) < 2:
                continue
            found = self._judge(window, given)
            if found.verdict is Verdict.ROUNDING:
                # Rounding explains less in a shorter part.
                if len(window) == _SHORT:
                    found = self._judge(window[1:], given)
                elif differing.isdisjoint(window):
                    found = self._narrowed(found)
                differing.update(window)
            elif found.verdict.failed:
                found = self._narrowed(found)
            if found.verdict.failed:
                failures.append(found)
                if len(failures) == most or found.verdict is Verdict.TIMEOUT:
                    break
        return failures, bool(differing)

    def _windows(
        self, nodes: Sequence[Node], feeds: Mapping[Value, Array]
    ) -> Iterator[tuple[Sequence[Node], dict[Value, Array]]]:
        """Each window with its inputs from the reference. Only the latest inputs are held."""
        recent = deque[dict[Value, Array]](maxlen=_LONG)
        for end, call in enumerate(stream_calls(nodes, feeds, self._reference), 1):
            recent.append(dict(zip(call.node.inputs, call.inputs, strict=True)))
            lengths = [_SHORT] if end > 1 else []
            if end > _SHORT and (end % (_LONG // 2) == 0 or end == len(nodes)):
                lengths.append(_LONG)
            for length in lengths:
                given = {v: a for inputs in list(recent)[-length:] for v, a in inputs.items()}
                yield nodes[max(end - length, 0) : end], given

    def _narrowed(self, found: RunVerdict, *, again: bool = False) -> RunVerdict:
        """The verdict on the shortest part that fails in the same way, or that differs at all."""
        judged: dict[tuple[Node, ...], RunVerdict] = {found.graph.nodes: found}

        def shows(part: Sequence[Node]) -> bool:
            before = found.graph.nodes[: found.graph.nodes.index(part[0])]
            needed = Graph.cut(part).inputs
            given = run_nodes(before, found.feeds, self._reference, needed)
            one = judged[tuple(part)] = self._judge(part, given, again=again)
            return one.verdict is found.verdict or (one.verdict.failed and found.verdict.agreed)

        part = tuple(shortest(found.graph.nodes, shows))
        failed = [one for one in judged.values() if one.verdict.failed and found.verdict.agreed]
        return min(failed, key=lambda one: len(one.graph.nodes), default=judged[part])

    def _judge(
        self, nodes: Sequence[Node], feeds: Mapping[Value, Array], *, again: bool = False
    ) -> RunVerdict:
        graph = self._uses.cut(nodes)
        feeds = {value: feeds[value] for value in graph.inputs}
        conclude = partial(RunVerdict, graph, feeds)
        try:
            run = prepare_watched(self._backend, graph, STRICT)
            first = run(*feeds.values())
            verdict, summary = self.compare(graph, feeds, first)
            if again and verdict.agreed and (problem := self._call_again(graph, feeds, run, first)):
                return conclude(Verdict.WRONG, problem)
        except (Decline, BackendError) as error:
            return conclude(Verdict.of_error(error), str(error), error.symptom)
        except InputError as error:
            return conclude(Verdict.DECLINED, f"drift within the run gave an op bad data: {error}")
        return conclude(verdict, summary)

    def _call_again(
        self,
        graph: Graph,
        feeds: Mapping[Value, Array],
        run: Callable[..., Sequence[Array]],
        first: Sequence[Array],
    ) -> str | None:
        """Call it on other data, then on the first data again. Say what is wrong, if anything."""
        for other in second_call.other_feeds(feeds):
            try:
                run_nodes(graph.nodes, other, self._reference, ())  # it may be no valid input
                verdict, summary = self.compare(graph, other, run(*other.values()))
            except (Decline, InputError):
                continue
            if verdict.failed:
                return f"{second_call.ON_OTHER_DATA}: {summary}"
            break
        if not second_call.repeats(None, first, run(*feeds.values())):
            raise Misbehaved(second_call.UNREPEATABLE)
        return None


def shortest(run: Sequence[_T], fails: Callable[[Sequence[_T]], bool]) -> Sequence[_T]:
    """Bisect for the earliest end at which a failing run still fails, then the latest start."""
    passing, failing = 1, len(run)  # a single op has been judged already
    while failing - passing > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if fails(run[:middle]) else (middle, failing)
    end, failing, passing = failing, 0, failing - 1
    while passing - failing > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if fails(run[middle:end]) else (middle, failing)
    return run[failing:end]
