"""Loops that index a tensor as converters write it. NumPy's indexing gives the expected values."""

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import write_model
from support import constant, fed, node
from support.control_flow import core_node

X = np.arange(12, dtype=np.float32).reshape(4, 3)


def ints(*numbers):
    return constant(numbers, "int32")


def one_turn(make_nodes, result_shape):
    """A loop of one turn, in which nodes compute a result from `x` and the vector `[i]`."""

    def variables():
        return (
            fed("bool", ()),
            fed("float32", X.shape),
            fed("int32", (1,)),
            fed("float32", result_shape),
        )

    _, x, i, _ = inner = variables()
    nodes, test, outer = make_nodes(x, i), variables(), variables()
    results = (constant(False, "bool"), x, i, nodes[-1].outputs[0])
    bodies = oc.Graph((), test, test[:1]), oc.Graph(tuple(nodes), inner, results)
    loop = core_node("WHILE", outer, variables(), bodies)
    runner = oc.Runner(write_model(oc.Graph((loop,), outer, loop.outputs[3:])))
    return runner, lambda i: runner.run([True, X, [i], np.zeros(result_shape, np.float32)])[0]


def sliced(op, shape, *inputs, **options):
    return core_node(op, inputs, [fed("float32", shape)], **options)


def row(x, i):
    return [sliced("STRIDED_SLICE", (3,), x, i, i, ints(1), shrink_axis_mask=1)]


def window(x, i):
    begin = node("CONCATENATION", i, ints(1))
    return [begin, sliced("SLICE", (2, 2), x, *begin.outputs, ints(2, -1))]


def replace_row(x, i, gap=1):
    following = node("ADD", i, ints(gap))
    size, begin = (
        node("CONCATENATION", i, ints(-1)),
        node("CONCATENATION", *following.outputs, ints(0)),
    )
    head = sliced("SLICE", (1, 3), x, ints(0, 0), *size.outputs)
    tail = sliced("SLICE", (1, 3), x, *begin.outputs, ints(-1, -1))
    parts = (*head.outputs, constant([[-1, -2, -3]]), *tail.outputs)
    return [following, size, begin, head, tail, sliced("CONCATENATION", (4, 3), *parts)]


def replaced(i):
    return np.concatenate([X[:i], [[-1, -2, -3]], X[i + 1 :]])


@pytest.mark.parametrize(
    ("make_nodes", "expected", "valid"),
    [
        (row, lambda i: X[i], range(-4, 4)),
        (window, lambda i: X[i : i + 2, 1:], range(3)),
        (replace_row, replaced, range(4)),
    ],
)
def test_an_indexing_loop_is_compiled_and_checks_its_index(make_nodes, expected, valid):
    runner, run = one_turn(make_nodes, expected(0).shape)
    assert {entry.backend for entry in runner.placement} == {"cpu_llvm"}
    for i in valid:
        np.testing.assert_array_equal(run(i), expected(i))
    for i in (valid.start - 1, valid.stop):
        with pytest.raises(oc.InputError, match="is outside"):
            run(i)


def test_slices_that_do_not_meet_around_the_item_are_left_to_the_core():
    runner, run = one_turn(lambda x, i: replace_row(x, i, gap=2), (4, 3))
    assert runner.placement[0].backend == "core"
    np.testing.assert_array_equal(run(1), [X[0], [-1, -2, -3], X[3]])
