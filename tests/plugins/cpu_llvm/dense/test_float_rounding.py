"""The rounding by one multiply-add, on every sum that gives a code, against cpu_numpy."""

from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from onert_core.ir.quantization import Quantization
from onert_cpu_llvm.dense.float_rounding import RoundByOneProduct
from onert_cpu_llvm.dense.weighted import WeightedSum
from onert_cpu_llvm.target import host_target
from support import model_bytes, node

pytestmark = pytest.mark.skipif(not host_target().fused_multiply_add, reason="it needs FMA")

CASES = [("CONV_2D", -128, "NONE"), ("CONV_2D", 20, "RELU"), ("FULLY_CONNECTED", 9, "NONE")]


@pytest.fixture(autouse=True)
def is_reached(monkeypatch):
    rules, output = [], WeightedSum.output

    def noting_the_rule(self, site, results, finishing, *rest):
        rules.append(finishing.rule)
        return output(self, site, results, finishing, *rest)

    monkeypatch.setenv("ONERT_CORE_CACHE_MIB", "0")
    monkeypatch.setattr(WeightedSum, "output", noting_the_rule)
    yield
    assert set(rules) == {RoundByOneProduct()}


def assert_right(op, zero_point, activation, codes, taps, scales):
    count, ones = len(scales), (1, 1) * (op == "CONV_2D")
    x = oc.Value.of("qint8", (*ones, *codes.shape), Quantization.of(1, 0))
    units = Quantization.of(np.float32(scales), 0, 0)
    weights = oc.Value.of("qint8", (count, *ones, len(taps)), units, np.tile(taps, count))
    bias = oc.Value.of("int32", (count,), units, -zero_point / scales)
    options = {"stride_h": 1, "stride_w": 1} if ones else {}
    layer = node(op, x, weights, bias, fused_activation_function=activation, **options)
    out = replace(layer.outputs[0], quantization=Quantization.of(1, zero_point))
    model = model_bytes([replace(layer, outputs=(out,))])
    got, wanted = (
        oc.Runner(model, backends=[backend]).run([codes.astype(np.int8).reshape(x.shape)])
        for backend in ("cpu_llvm", "cpu_numpy")
    )
    np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize(("op", "zero_point", "activation"), CASES)
def test_every_sum_rounds_right(op, zero_point, activation):
    hundreds, rest = np.divmod(np.arange(-50_000, 50_000), 100)
    codes = np.stack([rest, *((hundreds + n) // 4 for n in range(4))], axis=1)
    scales = 2 ** np.random.default_rng(0).uniform(-8.5, -2, 16)
    assert_right(op, zero_point, activation, codes, [1, 100, 100, 100, 100], scales)


@pytest.mark.parametrize(("op", "zero_point", "activation"), CASES)
def test_sums_beyond_the_exact_floats_saturate(op, zero_point, activation):
    codes = np.arange(-128, 128).repeat(512).reshape(256, 512)
    scales = np.array([0.0123, 0.321, 0.00071])
    assert_right(op, zero_point, activation, codes, [127] * 512, scales)
