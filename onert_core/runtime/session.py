"""Run a graph under given settings: with checks, without them, or by one direct compiled call."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from numpy import ndarray

from onert_core.config import Settings
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Graph, Value
from onert_core.plugin.backend import Hints
from onert_core.runtime.executor import Executor
from onert_core.runtime.placement import Placement
from onert_core.runtime.planner import Observer
from onert_core.runtime.stages import Stage
from onert_core.runtime.state import State
from onert_core.runtime.steps import Step


class Session:
    """Only one thread may use it at a time, so its owner holds a lock."""

    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        eager: bool = False,
        state: State | None = None,
        carried: Collection[Value] = (),
    ) -> None:
        self.state = state or State(carried)
        hints = Hints(threads=settings.threads, eager=eager)

        def executor(
            observer: Observer | None = None, instrument: Callable[[Step], Step] | None = None
        ) -> Executor:
            selector, turns = settings.selector(), settings.max_loop_turns
            return Executor(graph, selector, hints, observer, self.state, turns, instrument)

        self._checked = None
        self._sample, self._credit = 0.0, 0.0
        if settings.check:
            from onert_core.runtime.checking import make_observer, on_copies

            guard = partial(on_copies, settings.check)
            self._checked = executor(make_observer(settings.check, settings), guard)
            self._sample = settings.check.sample
        self._plain = self._checked if self._checked and self._sample >= 1 else executor()

        first = self._plain.plan_ahead()
        self._plain.placements  # noqa: B018  (raises now if an op is unclaimed)
        self.step: Step | None = None
        self.direct: Callable[..., Sequence[Array]] | None = None
        """Runs canonical arrays of the declared shapes in one compiled call, made by `step`."""
        self._first, self._inputs = first, graph.inputs
        self._shapes = [value.shape for value in graph.inputs]
        # Another session that shares the state could give it shapes that were not compiled for.
        shares_state = state is not None and first and (first.loads or first.stores)
        if first and first.whole and not self._checked and not shares_state:
            self.step, self.direct = (
                first.whole,
                _direct_call(first, self.state, len(graph.outputs)),
            )

    @property
    def placements(self) -> list[Placement]:
        return self._plain.placements

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        """Takes canonical arrays, and gives results that the caller owns."""
        if self.direct and self.step and [array.shape for array in arrays] == self._shapes:
            try:
                return [*self.direct(*arrays)]
            except Exception as error:
                raise self.step.blame(error)  # noqa: B904  (blame sets the cause)
        return [result.copy() for result in self._next_executor().run(arrays)]

    def checked_direct(self) -> Callable[..., list[Array] | None] | None:
        """Like `direct`, for any objects. It gives None for those that need converting."""
        stage, step = self._first, self.step
        if not (self.direct and stage and step):
            return None
        abilities, native = step.backend.abilities, None
        if abilities and step.is_compiled:
            native = abilities.direct_call(
                step.run, self.state.arrays, [*stage.loads], [*stage.stores]
            )
        return native or _checking(self.direct, self._inputs)

    def result_shapes(self, shapes: Sequence[Shape]) -> dict[Value, Shape]:
        """The outputs' shapes for inputs of these shapes, where those alone decide them."""
        return self._plain.result_shapes(shapes)

    def reset(self) -> None:
        self._plain.reset()

    def _next_executor(self) -> Executor:
        """The checking executor for the first run, and then for an evenly spaced share of runs."""
        if self._checked is None:
            return self._plain
        due = self._credit >= 0 and self._sample > 0
        self._credit += self._sample - due
        return self._checked if due else self._plain


def _checking(
    direct: Callable[..., Sequence[Array]], inputs: Sequence[Value]
) -> Callable[..., list[Array] | None]:
    layouts = [(value.shape, value.dtype) for value in inputs]

    def run(*arrays: Any) -> list[Array] | None:
        if len(arrays) != len(layouts):
            return None
        for array, layout in zip(arrays, layouts):  # noqa: B905  (strict costs time here)
            if type(array) is not ndarray or (array.shape, array.dtype) != layout:
                return None
            flags = array.flags
            if not (flags.c_contiguous and flags.aligned):
                return None
        return [*direct(*arrays)]

    return run


def _direct_call(stage: Stage, state: State, outputs: int) -> Callable[..., Sequence[Array]] | None:
    """The stage's one compiled call with its state passed in and out, if that is always safe."""
    assert stage.whole is not None
    compiled, held, loads, stores = stage.whole.run, state.arrays, [*stage.loads], [*stage.stores]
    if not loads and not stores:
        return compiled
    resizable = any(value.shape_signature for value in (*stage.imports, *state.carried))
    steady = all(slot in held and held[slot].shape == v.shape for slot, v in stage.stores.items())
    if resizable or not steady:  # the state's shapes could change from the compiled ones
        return None
    fetch = held.__getitem__

    def run(*arrays: Array) -> Sequence[Array]:
        results = compiled(*arrays, *map(fetch, loads))
        held.update(zip(stores, results[outputs:]))  # noqa: B905  (strict costs time here)
        return results[:outputs]

    return run
