"""Products that skip the zeros after a ReLU."""

import numpy as np
import pytest

import onert_core as oc
from onert_cpu_llvm.dense import sparse
from onert_cpu_llvm.target import runnable_names
from support import constant
from support.compiled import Net, assert_agrees, tensor

pytestmark = pytest.mark.usefixtures("guards")


@pytest.fixture(params=["avx512", "avx2"], autouse=True)
def each_set(request, monkeypatch):
    name = request.param
    monkeypatch.setenv("ONERT_CORE_ISA", name if name in runnable_names() else f"{name}-emulated")
    monkeypatch.setattr(sparse, "_FEWEST_PRODUCTS", 0)


def mostly_negative(shape):
    """Four in five values are negative in the first half, and one in five in the second."""
    values = np.random.default_rng(0).uniform(-0.2, 0.8, shape).astype(np.float32)
    values.reshape(-1)[: values.size // 2] *= -1
    return values


@pytest.mark.parametrize(
    ("shape", "channels", "options"),
    [
        ((1, 37, 23, 72), 203, {}),
        ((2, 9, 7, 24), 79, {"size": 3}),
        ((2, 11, 12, 64), 96, {"size": 2, "stride": 2, "dilation_w_factor": 2}),
        ((1, 6, 6, 136), 528, {"size": 3}),
        ((1, 1, 1, 200), 208, {}),
    ],
)
def test_sparse_and_dense_rows_are_right(shape, channels, options):
    net, x = Net(), tensor("float32", *shape)
    y = net.conv(net("RELU", x), channels, **options)
    net("ADD", y, net.known(y))
    assert "SparseProduct" in net.routines()
    half = mostly_negative(shape)
    for threads, array in ((1, half), (1, -abs(half)), (2, half - 0.5), (2, abs(half))):
        assert_agrees(net.model(), [array], threads)


def rectified_product(weights):
    net = Net()
    net("FULLY_CONNECTED", net("RELU", tensor("float32", 40, 64)), constant(weights))
    return net


def test_a_nan_among_zeros_is_not_skipped():
    x = np.zeros((40, 64), np.float32)
    x[7, 63] = np.nan
    (got,) = oc.Runner(rectified_product(np.ones((64, 64))).model(), ["cpu_llvm"]).run([x])
    np.testing.assert_array_equal(got, x @ np.ones((64, 64), np.float32))


def test_zeros_are_multiplied_by_an_infinite_weight():
    weights = np.ones((64, 64))
    weights[3, 5] = np.inf
    runner = oc.Runner(rectified_product(weights).model(), ["cpu_llvm"])
    (got,) = runner.run([np.zeros((40, 64), np.float32)])
    np.testing.assert_array_equal(np.isnan(got).all(axis=0), np.arange(64) == 3)


def test_only_the_result_of_a_relu_is_searched_for_zeros():
    net = Net()
    x = net.conv(tensor("float32", 1, 6, 6, 64), 64, fused_activation_function="RELU6")
    net.conv(net.conv(net("PAD", x, [[0, 0], [1, 1], [0, 0], [0, 0]]), 64), 64)
    products = [name for name in net.routines() if name.endswith("Product")]
    assert products == ["MatrixProduct", "SparseProduct", "MatrixProduct"]
