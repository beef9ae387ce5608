"""Nodes that give constants share their results only if they are equal in every way."""

import numpy as np
import pytest

from onert_core.formats.onnx import composite
from support.onnx_text import assert_agrees, runner

SHAPES = """g(float[N, M] x, float[M, N] y) => (a, b, c, d, e, f)
<int64 first = {0}, int64 last = {1}> {
    a = Shape(x)
    b = Shape(y)
    c = Shape<start = 1>(x)
    d = Gather(a, first)
    e = Gather(a, last)
    f = Cast<to = 6>(e)
}"""


@pytest.mark.parametrize("shape", [(2, 3), (3, 2), (2, 5)])
def test_other_shapes_attributes_and_operands_give_other_results(shape):
    assert_agrees(SHAPES, [np.zeros(shape, "f"), np.zeros(shape[::-1], "f")])


def test_attributes_that_differ_only_in_the_sign_of_zero_give_other_results():
    text = """g(float[1] x) => (a, b) <float[1] c = {-1}> {
        a = LeakyRelu<alpha = 0.0>(c)
        b = LeakyRelu<alpha = -0.0>(c)
    }"""
    a, b = runner(text, "cpu_numpy").run([np.zeros(1, "f")])
    assert np.signbit([a, b]).tolist() == [[True], [False]]


def test_equal_nodes_are_converted_once(monkeypatch):
    text = "g(float[N] x) => (a, b, c) { a = Size(x) b = Size(x) c = Size(x) }"
    sizes, convert, converted = runner(text, "cpu_numpy"), composite._convert, []
    monkeypatch.setattr(composite, "_convert", lambda *a: converted.append(a) or convert(*a))
    assert sizes.run([np.zeros(12345, "f")]) == [12345] * 3
    assert len(converted) == 1
