import numpy as np
import pytest

import onert_core as oc
from support import onnx_nodes
from support.onnx_text import assert_agrees, assert_same, parse, runner


@pytest.mark.parametrize("family", onnx_nodes.FAMILIES)
def test_random_nodes_agree_with_onnx_runtime(family):
    for seed in range(25):
        assert_agrees(*onnx_nodes.draw(family, seed))


def test_a_scatter_with_indices_that_are_data_is_right_on_the_default_backends():
    text = "g(float[4, 2] x, int64[2, 1] i, float[2, 2] u) => (y) { y = ScatterND(x, i, u) }"
    arrays = [np.zeros((4, 2), "f"), np.int64([[-1], [1]]), np.float32([[1, 2], [3, 4]])]
    assert_agrees(text, arrays, backends=None)


@pytest.mark.parametrize("op", ["Gather", "GatherND", "ScatterND"])
@pytest.mark.parametrize("index", [3, -4])
def test_an_index_out_of_range_is_an_error_that_names_the_node(op, index):
    operands = "x, i, u" if op == "ScatterND" else "x, i"
    text = f'g(float[3, 3] x, int64[1, 2] i, float[1] u) => (y) {{ ["pick"] y = {op}({operands}) }}'
    with pytest.raises(oc.InputError, match=f'{op} "pick".* outside 0 to 2'):
        runner(text, "cpu_numpy").run([np.zeros((3, 3), "f"), [[0, index]], [1.0]])


@pytest.mark.parametrize(
    ("op", "function"),
    [
        *(("Sinh", np.sinh), ("Cosh", np.cosh), ("Tan", np.tan)),
        *(("Asin", np.arcsin), ("Acos", np.arccos), ("Atan", np.arctan)),
        *(("Asinh", np.arcsinh), ("Acosh", np.arccosh), ("Atanh", np.arctanh)),
        ("Softplus", lambda x: np.logaddexp(0, x)),
    ],
)
def test_functions_by_formula_keep_their_digits_from_tiny_to_huge(op, function):
    sizes = np.float32([0, 1e-30, 1e-8, 1e-3, 0.4, 0.9999, 1, 1.0001, 20, 80, 89, 1e20, np.inf])
    x = np.concatenate([sizes, -sizes])
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64)).astype(np.float32)
    results = runner(f"g(float[N] x) => (y) {{ y = {op}(x) }}", "cpu_numpy").run([x])
    assert_same(results, [expected], rtol=1e-6, atol=1e-37)


def test_layer_normalization_is_accurate_far_from_zero():
    text = "g(float[1, 4] x) => (y) <float[4] s = {1, 1, 1, 1}> { y = LayerNormalization(x, s) }"
    (y,) = runner(text, "cpu_numpy").run([np.float32([[9999, 10001, 9999, 10001]])])
    np.testing.assert_allclose(y, [[-1, 1, -1, 1]], 1e-4)


def test_bernoulli_draws_ones_with_the_given_chance():
    opened = runner("g(float[4000] p) => (y) { y = Bernoulli<seed = 1.0>(p) }", "cpu_numpy")
    assert opened.run([np.full(4000, 0.1, "f")])[0].mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("length", [8, 12])
def test_a_complex_transform_matches_numpy(length):
    x = np.random.default_rng(0).normal(size=(1, length, 2)).astype("f")
    spectrum = np.fft.fft(x[..., 0] + 1j * x[..., 1])
    results = runner("g(float[1, N, 2] x) => (y) { y = DFT(x) }", "cpu_numpy").run([x])
    assert_same(results, [np.stack([spectrum.real, spectrum.imag], -1).astype("f")])


def test_float64_is_refused_where_our_ops_would_round_it():
    with pytest.raises(oc.Unsupported, match=r"ai\.onnx\.Conv.*float64"):
        runner(parse("g(double[1, 1, 3] x, double[1, 1, 2] w) => (y) { y = Conv(x, w) }"))
