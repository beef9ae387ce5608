"""Each test runs a graph before and after the pass."""

from dataclasses import replace

import numpy as np
import pytest

from onert_core.formats import read_model
from onert_core.formats.onnx.body import Body
from onert_core.formats.onnx.symbol import concatenate
from onert_core.ir.graph import Value
from onert_core.ir.origin import Origin
from onert_core.judge.real import run_definition
from onert_core.passes import inline_and_fold, optimise
from onert_core.runtime.backends import resolve
from onert_core.runtime.steps import prepare
from onert_core.spec.nodes import specialise
from support.onnx_text import parse

ORIGIN = Origin((0, 0), ("test",), "float32", "", "test", None)


def optimised(graph):
    """Also checks that the new graph is valid, and gives the same results."""
    new = optimise(graph)
    for node in new.nodes:
        assert [v.shape for v in specialise(node, node.inputs).outputs] == [
            v.shape for v in node.outputs
        ]
    assert len({node.key for node in new.nodes}) == len(new.nodes)
    random = np.random.default_rng(0)
    arrays = [random.integers(-9, 9, value.shape).astype(np.float32) for value in graph.inputs]
    before, after = (prepare(resolve("cpu_numpy"), each)(*arrays) for each in (graph, new))
    for expected, found in zip(before, after, strict=True):
        np.testing.assert_allclose(found, expected, 1e-5, 1e-5, strict=True)
    return new


def random_step(random, x, earlier):
    axis = int(random.integers(x.rank))
    small = [n if random.integers(2) else 1 for n in x.shape[axis:]]
    twins = [y for y in earlier if y.shape in (x.shape, tuple(small))]
    factors = [f for f in range(1, 7) if x.size % f == 0]
    split = next((f for f in (2, 3) if x.shape[axis] % f == 0), 1)
    steps = [
        lambda: x.transpose(random.permutation(x.rank).tolist()),
        lambda: x.transpose(random.permutation(x.rank).tolist()),
        lambda: x.apply("RELU") - random.integers(-3, 3, small),
        lambda: x + twins[random.integers(len(twins))],
        lambda: (
            x
            - x.reduce("REDUCE_MAX", [axis]).reshape(
                x.reduce("SUM", [axis]).shape[int(axis == 0) :]
            )
        ),
        lambda: concatenate([x, next(y for y in earlier if y.shape == x.shape)], axis),
        lambda: x.pad(random.integers(0, 2, (x.rank, 2)).tolist(), 3),
        lambda: x.part(axis, x.shape[axis] // 2, None),
        lambda: x.part(axis, None, None, -2),
        lambda: x.reduce("SUM", [axis], keep=x.rank == 1),
        lambda: x.take(
            random.integers(0, x.shape[axis], (2, 2)[: random.integers(x.rank == 1, 3)]), axis
        ),
        lambda: x.reshape((*x.shape[:axis], split, -1, *x.shape[axis + 1 :])),
        lambda: x.reshape((*x.shape[:axis], -1, *x.shape[axis + 2 :])),
        lambda: x.reshape((random.choice(factors), -1)),
        lambda: x.body.op("DYNAMIC_UPDATE_SLICE", x, -x.part(axis, -1, None), [0] * x.rank),
        lambda: x.apply("SOFTMAX"),
        lambda: x.body.op("CUMSUM", x, axis),
    ]
    return steps[random.integers(len(steps))]()


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_compute_the_same(seed):
    random = np.random.default_rng(seed)
    for _ in range(60):
        body = Body(1)
        made = [body.input(Value.of("float32", random.choice([1, 2, 3, 4, 6], 4)))]
        for _ in range(12):
            result = random_step(random, made[-random.integers(1, 1 + min(len(made), 2))], made)
            made += [result] * (result.rank <= 5 and result.size < 5000)
        graph = body.finish([made[-1], made[len(made) // 2]])
        optimised(replace(graph, nodes=tuple(replace(n, origin=ORIGIN) for n in graph.nodes)))


def test_a_cnn_runs_with_its_channels_last_throughout():
    model = parse("""
        net (float[1, 4, 6, 6] x) => (float[] y) <
            float[4, 4, 1, 1] w = {1, 0, 2, 0, 0, 1, 0, 3, 1, 1, 0, 0, 0, 2, 0, 1},
            float[4, 1, 1] gain = {1, 2, 3, 4}, float[4] twice = {1, 1, 2, 2},
            int64[5] groups = {1, 2, 2, 6, 6}, int64[4] image = {1, 4, 6, 6},
            int64[8] pads = {0, 0, 1, 0, 0, 0, 0, 1}, int64[2] axes = {2, 3}
        > {
            a = Conv(x, w)
            b = Mul(a, gain)
            left, right = Split <axis = 1, num_outputs = 2> (b)
            active = Relu(right)
            joined = Concat <axis = 1> (active, left)
            grouped = Reshape(joined, groups)
            swapped = Transpose <perm = [0, 2, 1, 3, 4]> (grouped)
            shuffled = Reshape(swapped, image)
            padded = Pad(shuffled, pads)
            large = Resize(padded, , twice)
            mean = ReduceMean(large, axes)
            centered = Sub(large, mean)
            y = Conv(centered, w)
        }
    """)
    graph = read_model(model.SerializeToString()).main
    new = optimised(inline_and_fold(graph, graph.inputs, run_definition))
    orders = [node.inputs[1].data.tolist() for node in new.nodes if node.op == "TRANSPOSE"]
    first, shuffle, last = orders
    assert (first, shuffle[-2:], last) == ([0, 2, 3, 1], [4, 3], [0, 3, 1, 2])


def test_a_model_without_composites_is_left_as_it_is():
    body = Body(0)
    x = body.input(Value.of("float32", (2, 3)))
    graph = body.finish([x.transpose((1, 0)).transpose((1, 0))])
    assert optimise(graph) is graph
