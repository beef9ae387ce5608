"""Turn what a backend offers into steps with one calling convention, and run them in order."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from onert_core.dtypes import STRING, Array, canonical, read_only
from onert_core.ir.graph import UNKNOWN, Graph, Node, Value
from onert_core.plugin.backend import Backend, Compiled, Hints, Kernel
from onert_core.runtime.alignment import aligning, declared_alignment
from onert_core.runtime.threads import limited
from onert_core.util.errors import BackendError, Decline, Error, Misbehaved, blame


@dataclass(frozen=True)
class Placed:
    """A node and the backend that accepted it. Without a kernel, its compiler takes it."""

    node: Node
    backend: Backend
    kernel: Kernel | None
    hints: Hints
    constant: bool = False
    """Whether the node is being folded into a constant."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """The backends that accepted it earlier and then declined to compile it, with their reasons."""


@dataclass(frozen=True)
class Step:
    """One call: a node's kernel, or a compiled run of nodes."""

    run: Compiled
    graph: Graph
    backend: Backend
    blames_itself: bool = False
    is_compiled: bool = False
    """Whether `run` is just what the backend's compiler returned."""

    def blame(self, error: BaseException) -> Error:
        nodes = self.graph.nodes
        # An inlined op counts as the user's node that it came from.
        first, last = (node.key[-1] for node in (nodes[0], nodes[-1]))
        where = str(nodes[0]) if len(nodes) == 1 else f"ops {first} to {last}"
        if len(nodes) > 1 and first == last and (origin := nodes[0].origin):
            where = origin.label
        return blame(error, where, self.backend.name)


@contextmanager
def blamed(where: Callable[[], str], backend: Backend) -> Iterator[None]:
    """Name the node and the backend in any failure of the block. A `Decline` is no failure."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Decline:
        raise
    except (Exception, SystemExit) as error:
        raise blame(error, where(), backend.name)  # noqa: B904  (blame sets the cause)


def place(backend: Backend, node: Node, hints: Hints) -> Placed:
    """Ask one backend to take a node. Raises `Decline`."""
    with blamed(node.__str__, backend):
        if not backend.kernel_of(node):
            return Placed(node, backend, backend.accept(node, hints), hints)
        kernel = limited(backend.accept, node, hints.threads)(node, hints)
        if not callable(kernel):
            raise BackendError(
                f"its kernel returned {type(kernel).__name__} when given the node. "
                "It must return the function that runs the node."
            )
    kernel = aligning(kernel, declared_alignment(backend, [node]))
    return Placed(node, backend, limited(kernel, node, hints.threads), hints)


def make_steps(
    placed: Sequence[Placed],
    wanted: Collection[Value],
    fuse: bool = True,
    place_again: Callable[[Placed, Decline], Placed] | None = None,
    updates: Mapping[Value, Value] = {},
) -> list[Step]:
    """Steps that compute the `wanted` values. Neighbouring nodes of one compiler share a step.

    If a compiler declines its run, `place_again` finds another backend for each of the nodes.
    `updates` maps inputs that may be overwritten to the results that replace them.
    """

    def run_of(item: Placed) -> object:
        return item.backend if fuse and item.kernel is None else item.node

    runs = [list(run) for _, run in groupby(placed, run_of)]
    needed, steps = set(wanted), []
    for run in reversed(runs):
        nodes, first = [item.node for item in run], run[0]
        graph = Graph.cut(nodes, needed if fuse and first.kernel is None else first.node.outputs)
        needed.update(graph.inputs)
        if first.kernel is not None:
            steps.append(Step(_adapt(first.node, graph, first.kernel), graph, first.backend))
        elif graph.outputs:
            try:
                own = _unshared(updates, run, runs)
                steps.append(compile_step(first.backend, graph, first.hints, own))
            except Decline as decline:
                if place_again is None:
                    raise
                moved = [place_again(item, decline) for item in run]
                steps += reversed(make_steps(moved, graph.outputs, fuse, place_again))
    return steps[::-1]


def _unshared(
    updates: Mapping[Value, Value], run: list[Placed], runs: Sequence[list[Placed]]
) -> Mapping[Value, Value]:
    """The updates of inputs that no other run reads. Another run could keep a view of one."""
    others = (item for other in runs if other is not run for item in other)
    shared = {value for item in others for value in item.node.inputs} if updates else set()
    return {before: after for before, after in updates.items() if before not in shared}


def compile_step(
    backend: Backend, graph: Graph, hints: Hints, updates: Mapping[Value, Value] = {}
) -> Step:
    """If the compiler can, it writes each of the `updates` into its input, which is returned."""
    assert backend.compiler is not None
    pairs = {a: b for b, a in updates.items() if b in graph.inputs and a in graph.outputs}
    alignment = declared_alignment(backend, graph.nodes)
    with blamed(lambda: f"compiling from {graph.nodes[0]}", backend):
        # An input that must be copied to be aligned cannot be updated in place.
        can_update = alignment == 1 and backend.abilities and backend.abilities.updates_in_place()
        if not (pairs and can_update):
            aligned = aligning(backend.compiler.compile(graph, hints), alignment)
            return Step(aligned, graph, backend, is_compiled=alignment == 1)
        returned = tuple(value for value in graph.outputs if value not in pairs)
        state = tuple((before, after) for after, before in pairs.items())
        compiled = backend.compiler.compile(replace(graph, outputs=returned, state=state), hints)
    places = {value: place for place, value in enumerate((*graph.inputs, *returned))}
    picks = [places[pairs.get(value, value)] for value in graph.outputs]

    def run(*arrays: Array) -> list[Array]:
        return [*map((*arrays, *compiled(*arrays)).__getitem__, picks)]

    return Step(run, graph, backend)


def rearranged(step: Step, graph: Graph) -> Step:
    """Adapt `step` to the inputs and outputs of `graph`.

    That graph may have unused inputs. It may also have outputs that no node computes, or that are
    listed twice, as when a result is also kept as state. Those outputs are returned as copies.
    """
    constants = [value for value in graph.outputs if value.data is not None]
    data, compiled = [value.data for value in constants], step.run
    places = {v: place for place, v in enumerate((*graph.inputs, *constants, *step.graph.outputs))}
    fed, unclaimed = [places[value] for value in step.graph.inputs], set(step.graph.outputs)
    picks = []
    for value in graph.outputs:
        picks.append((places[value], value in unclaimed))
        unclaimed.discard(value)

    def run(*arrays: Array) -> list[Array]:
        found: list[Any] = [*arrays, *data, *compiled(*[arrays[place] for place in fed])]
        return [found[place] if is_new else found[place].copy() for place, is_new in picks]

    return Step(run, graph, step.backend)


class Schedule:
    """Steps in order, each with the values that are not needed after it."""

    def __init__(self, steps: Sequence[Step], kept: Iterable[Value]) -> None:
        self.steps = steps
        needed = set(kept)
        self._dead: list[list[Value]] = []
        for step in reversed(steps):
            touched = dict.fromkeys((*step.graph.inputs, *step.graph.outputs))
            self._dead.append([value for value in touched if value not in needed])
            needed.update(touched)
        self._dead.reverse()

    def run(self, arrays: dict[Value, Array]) -> None:
        """Add each step's results to `arrays`, and drop those that have had their last use."""
        for step, dead in zip(self.steps, self._dead, strict=True):
            try:
                results = step.run(*[arrays[value] for value in step.graph.inputs])
                arrays.update(zip(step.graph.outputs, results, strict=True))
            except (Exception, SystemExit) as error:
                if step.blames_itself:
                    raise
                raise step.blame(error)  # noqa: B904  (blame sets the cause)
            for value in dead:
                del arrays[value]


def prepare(backend: Backend, graph: Graph, hints: Hints = Hints()) -> Compiled:  # noqa: B008
    """A specialised graph as one function, wholly on one backend. Raises `Decline`.

    Unless the hints are strict, a composite that the backend declines runs by its body.
    """

    def place_here(node: Node) -> Placed:
        try:
            return place(backend, node, hints)
        except Decline:
            if hints.strict or not node.is_composite:
                raise
            return Placed(node, backend, prepare(backend, node.bodies[0], hints), hints)

    return as_function(graph, make_steps(list(map(place_here, graph.nodes)), graph.outputs))


def as_function(graph: Graph, steps: Sequence[Step]) -> Compiled:
    """A function from the graph's inputs to its outputs, which runs these steps."""
    schedule = Schedule(steps, graph.outputs)

    def run(*inputs: Array) -> tuple[Array, ...]:
        arrays = dict(zip(graph.inputs, map(canonical, inputs), strict=True))
        schedule.run(arrays)
        return tuple(arrays[v] if v.data is None else v.data for v in graph.outputs)

    return run


def run_node(backend: Backend, node: Node, arrays: Sequence[Array | None]) -> tuple[Array, ...]:
    """Run one specialised node on an array for each of its inputs."""
    graph = Graph.cut([node])
    given = dict(zip(node.inputs, arrays, strict=True))
    return tuple(prepare(backend, graph)(*[given[value] for value in graph.inputs]))


def _adapt(node: Node, graph: Graph, kernel: Kernel) -> Compiled:
    """Call a node's kernel as a compiled graph is called, and check what it returns."""
    constants = [value and value.data for value in node.inputs]
    fed = {value: position for position, value in enumerate(graph.inputs)}
    places = [(operand, fed[value]) for operand, value in enumerate(node.inputs) if value in fed]

    def run(*arrays: Array) -> list[Array]:
        operands = constants.copy()
        for operand, position in places:
            operands[operand] = read_only(arrays[position])
        with np.errstate(all="ignore"):
            results = kernel(*operands)
        if not isinstance(results, tuple | list):
            results = (results,)
        if len(results) != len(node.outputs):
            raise BackendError(f"it returned {len(results)} results, not {len(node.outputs)}.")
        return list(map(_checked, results, node.outputs))

    return run


def _checked(result: Any, value: Value) -> Array:
    if result is None:
        raise BackendError("it returned None instead of an array.")
    array = np.asarray(result, STRING if isinstance(result, bytes) else None)
    if array.dtype != value.dtype or not array.flags.c_contiguous or not array.flags.aligned:
        array = canonical(array)
    fits = array.shape == value.shape or (
        array.ndim == value.rank
        and all(want in (got, UNKNOWN) for got, want in zip(array.shape, value.shape, strict=True))
    )
    if not fits or array.dtype != value.dtype:
        raise Misbehaved(
            f"it returned {array.dtype}{list(array.shape)} instead of "
            f"{value.dtype}{list(value.shape)}.",
            symptom=f"it returned the wrong {'dtype' if fits else 'shape'}",
        )
    return array
