"""Build WHILE loops in a body."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from onert_core.formats.onnx.body import Body
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import UNKNOWN, Value
from onert_core.specs.control import While
from onert_core.util.errors import Unsupported

Turn: TypeAlias = Callable[[Body, list[Symbol], list[Symbol]], Sequence[Symbol]]
"""Takes the loop's own body, the values that change from turn to turn, and those that do not."""


def while_loop(
    body: Body,
    initial: Sequence[Symbol],
    shared: Sequence[Symbol],
    proceed: Turn,
    turn: Turn,
    types: Sequence[Value] = (),
) -> list[Symbol]:
    """`turn` gives the next values, for as long as `proceed` gives true. Returns the last ones.

    `types` describes the values that change. By default they keep their initial shapes.
    """
    fed = [x for x in shared if x.data is None]
    types = [*(types or [x.value for x in initial]), *(x.value for x in fed)]
    types = [replace(value, data=None) for value in types]

    def call(function: Turn, inner: Body, inputs: Sequence[Symbol]) -> Sequence[Symbol]:
        passed = iter(inputs[len(initial) :])
        own = [next(passed) if x.data is None else Symbol(inner, x.value) for x in shared]
        return function(inner, list(inputs[: len(initial)]), own)

    condition = body.subgraph(types, lambda inner, *inputs: call(proceed, inner, inputs))
    step = body.subgraph(
        types, lambda inner, *inputs: [*call(turn, inner, inputs), *inputs[len(initial) :]]
    )
    return body.unchecked(While(), [*initial, *fed], types, [condition, step])[: len(initial)]


def scan(
    body: Body,
    states: Sequence[Symbol],
    sequences: Sequence[Symbol],
    shared: Sequence[Symbol],
    step: Turn,
) -> list[Symbol]:
    """Call `step` on the states and one entry of each sequence, for each entry along axis 0.

    It gives the new states, and then further results. Returns the last states, and then each
    further result stacked along axis 0.
    """
    count, held = sequences[0].shape[0], len(states)
    if count == 1:
        results = _checked(step(body, [*states, *(x[0] for x in sequences)], [*shared]), states)
        return [*results[:held], *(result.unsqueeze(0) for result in results[held:])]

    trial = Body(body.number)
    entries = (Value.of(x.kind, x.shape[1:]) for x in sequences)
    changing = [*(replace(x.value, data=None) for x in states), *entries]
    results = step(trial, [*map(trial.input, changing)], [trial.input(x.value) for x in shared])
    stacks = [body.full((count, *x.shape), 0, x.kind) for x in _checked(results, states)[held:]]
    if not count:
        return [*states, *stacks]

    def turn(inner: Body, values: list[Symbol], fixed: list[Symbol]) -> list[Symbol]:
        position, *values = values
        entries = [x.take(position, 0) for x in fixed[: len(sequences)]]
        results = step(inner, [*values[:held], *entries], fixed[len(sequences) :])
        filled = [
            stack.apply("DYNAMIC_UPDATE_SLICE", x.unsqueeze(0), position * np.eye(stack.rank)[0])
            for stack, x in zip(values[held:], results[held:], strict=True)
        ]
        return [position + 1, *results[:held], *filled]

    def proceed(_: Body, values: list[Symbol], fixed: list[Symbol]) -> list[Symbol]:
        return [values[0] < count]

    initial = [body.constant(0, "int32"), *states, *stacks]
    return while_loop(body, initial, [*sequences, *shared], proceed, turn)[1:]


def _checked(results: Sequence[Symbol], states: Sequence[Symbol]) -> Sequence[Symbol]:
    resized = any(new.shape != old.shape for new, old in zip(results, states, strict=False))
    if resized or any(UNKNOWN in result.shape for result in results):
        raise Unsupported("a Scan whose shapes depend on data or on the turn is not supported.")
    return results
