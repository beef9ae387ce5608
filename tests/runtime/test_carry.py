"""Tensors that a Runner keeps from one run to the next."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from support import constant, fed, model_bytes, node

CARRY = {"new": "cache"}
PLACEMENTS = [
    {"backends": ["cpu_llvm"]},
    {"backends": ["cpu_numpy"]},
    {"select": {"SUM": "cpu_numpy"}},
    {"check": oc.Check("cpu_numpy", sample=0.5)},
]


def named(made, name):
    return replace(made, outputs=(replace(made.outputs[0], name=name),))


def cache_model(rows=4):
    """Write a row of a table into a cache, and give the sums of the cache's columns."""
    cache, token = fed("float32", (rows, 2), "cache"), fed("int32", (1,), "token")
    start = fed("int32", (2,), "start")
    row = node("GATHER", constant([[1, 2], [10, 20], [100, 200]]), token)
    update = named(node("DYNAMIC_UPDATE_SLICE", cache, *row.outputs, start), "new")
    total = named(node("SUM", *update.outputs, constant([0], "int32")), "total")
    return model_bytes([row, update, total], [cache, token, start], update.outputs + total.outputs)


def step(token, position):
    return [np.int32([token]), np.int32([position, 0])]


@pytest.mark.parametrize("settings", PLACEMENTS)
def test_a_carried_tensor_starts_at_zero_and_keeps_what_each_run_wrote(settings):
    runner = oc.Runner(cache_model(), carry=CARRY, **settings)
    assert [value.name for value in runner.inputs + runner.outputs] == ["token", "start", "total"]
    results = [runner.run(step(token, position)) for token, position in [(0, 0), (1, 3), (2, 0)]]
    assert [total.tolist() for (total,) in results] == [[1, 2], [11, 22], [110, 220]]
    runner.reset()
    assert runner.run(step(1, 1))[0].tolist() == [10, 20]


@pytest.mark.parametrize("settings", PLACEMENTS)
def test_arrays_that_the_caller_gives_and_gets_are_never_changed(settings):
    runner, ones = oc.Runner(cache_model(), carry=CARRY, **settings), np.ones((4, 2), np.float32)
    (total,) = runner.run({"cache": ones, "token": [1], "start": [0, 0]})
    held = runner.carried()["cache"]
    runner.run(step(2, 1))
    runner.run(step(2, 2))
    assert total.tolist() == [13, 23]
    assert (ones == 1).all()
    assert held.tolist() == [[10, 20], [1, 1], [1, 1], [1, 1]]


@pytest.mark.parametrize("settings", [PLACEMENTS[0], PLACEMENTS[2]])
def test_a_compiled_update_allocates_no_copy_of_the_cache(settings):
    runner = oc.Runner(cache_model(rows=1 << 17), carry=CARRY, **settings)
    held = runner._session.state.arrays
    (before,) = held.values()
    runner.run(step(0, 0))
    tracemalloc.start()
    runner.run(step(1, 5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [array is before for array in held.values()] == [True]
    assert "select" in settings or peak < before.nbytes / 10


def test_an_index_out_of_range_leaves_the_cache_as_it_was():
    runner = oc.Runner(cache_model(), carry=CARRY)
    runner.run(step(1, 0))
    with pytest.raises(oc.InputError, match="index 7 is outside"):
        runner.run(step(7, 0))
    assert runner.carried()["cache"][0].tolist() == [10, 20]


def test_two_carried_tensors_may_swap_places():
    a, b = fed("int32", (), "a"), fed("int32", (), "b")
    same = named(node("RESHAPE", a, constant(np.zeros(0), "int32")), "old")
    total = named(node("ADD", a, b), "sum")
    model = model_bytes([same, total], [a, b], same.outputs + total.outputs)
    runner = oc.Runner(model, carry={"old": "b", "sum": "a"})
    assert runner.run({"a": 1}) == []
    for _ in range(9):
        runner.run([])
    assert runner.carried() == {"a": 89, "b": 55}  # Fibonacci numbers


def test_a_resizable_cache_may_grow():
    past = fed("float32", (1,), "past", shape_signature=(-1,))
    joined = node("CONCATENATION", past, fed("float32", (1,), "x"))
    present = replace(joined.outputs[0], name="present", shape_signature=(-1,))
    runner = oc.Runner(
        model_bytes([replace(joined, outputs=(present,))]), carry={"present": "past"}
    )
    runner.run({"past": np.zeros(0, np.float32), "x": [1]})
    runner.run([[2]])
    runner.run([np.float32([3])])
    assert runner.carried()["past"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("carry", "problem"),
    [
        ({"neww": "cache"}, 'no output of the model: "neww". Did you mean "new"'),
        ({"new": "new"}, "no input of the model"),
        ({"total": "cache"}, r"the output is float32\[2\], but the input is float32\[4, 2\]"),
        ({"new": "cache", "total": "cache"}, 'two outputs to "cache"'),
        (["new"], "must be a dict"),
    ],
)
def test_a_pair_that_cannot_be_carried_is_refused(carry, problem):
    with pytest.raises(oc.ConfigError, match=problem):
        oc.Runner(cache_model(), carry=carry)
