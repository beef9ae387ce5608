from pathlib import Path

import numpy as np
import pytest

import onert_core as oc
from onert_core.judge import Verdict
from support import designs

TINY = Path(__file__).parents[3] / "shared" / "models" / "mlperf-tiny"
PROFILES = [
    ("litert", "cpu_numpy:xnnpack", "ai_edge_litert"),
    ("tflite_micro", "cpu_numpy:tflite_micro", "tflite_micro"),
]


def emulating(key, **keywords):
    npu = oc.Backend("npu")
    npu.declare(key, **keywords)
    return oc.emulate(npu)


def test_an_emulated_rule_gives_the_bits_of_a_kernel_that_follows_it():
    emulation = emulating("*:qint8", rule="single, 16-bit multiplier")
    report = oc.conform(designs.short_multiplier(), cases=10, reference=emulation, exact=True)
    assert report.passed, report.summary


def test_an_emulated_precision_gives_the_bits_of_a_float16_kernel():
    emulation = emulating("*", precision="float16")
    report = oc.conform(designs.float16_sums(), cases=10, reference=emulation, exact=True)
    assert report.passed, report.summary


@pytest.mark.parametrize(("accumulate", "total"), [("float32", 2056), ("float16", 2048)])
def test_an_emulated_accumulator_rounds_after_each_term(accumulate, total):
    x, ones = np.float32([2048] + [1] * 8), np.ones(9, np.float32)
    image, window = x.reshape(1, 3, 3, 1), ones.reshape(1, 3, 3, 1)
    with oc.use([emulating("*", precision="float16", accumulate=accumulate)]):
        results = [
            oc.ops.fully_connected(x[None], ones[None]),
            oc.ops.conv_2d(image, window, padding="VALID"),
            oc.ops.depthwise_conv_2d(image, window, padding="VALID"),
        ]
    assert [np.asarray(result).item() for result in results] == [total] * 3


def test_a_backend_that_declares_nothing_cannot_be_emulated():
    with pytest.raises(oc.ConfigError, match="declares nothing"):
        oc.emulate(oc.Backend("npu"))


def test_an_emulation_can_be_named():
    with oc.use(["emulate:cpu_numpy:xnnpack"]):  # 5 * 0.5 is a tie, which XNNPACK rounds to even.
        a, b = oc.Tensor(np.int8([5]), 0.5), oc.Tensor(np.int8([1]), 1.0)
        assert np.asarray(oc.ops.mul(a, b, out_scale=1.0)).tolist() == [2]


@pytest.mark.parametrize(("runtime", "profile", "module"), PROFILES)
def test_a_profile_equals_its_runtime_on_generated_cases(runtime, profile, module, tmp_path):
    pytest.importorskip(module)
    # With multipliers above 1 the runtimes may abort or wrap around. The profiles do neither.
    known = tmp_path / "known.txt"
    known.write_text(
        "ADD:qint8 if result.scale * 500000 <= a.scale or result.scale * 500000 <= b.scale\n"
        "FULLY_CONNECTED:qint8 if result.scale <= x.scale * weights.scale\n"
    )
    ops = [f"{op}:qint8" for op in ("FULLY_CONNECTED", "ADD", "MUL")]
    report = oc.conform(runtime, ops, cases=15, reference=profile, exact=True, known_failures=known)
    assert report.passed, report.summary


@pytest.mark.parametrize(("runtime", "profile", "module"), PROFILES)
@pytest.mark.skipif(not TINY.is_dir(), reason="../shared/models is absent")
def test_a_profile_equals_its_runtime_on_a_real_model(runtime, profile, module):
    pytest.importorskip(module)
    model = TINY / "pretrainedResnet_quant.tflite"
    report = oc.diff(model, [runtime], reference=profile, exact=True)
    assert report.passed, report.summary


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_pytorchs_narrow_kernels_keep_their_declaration(name):
    pytest.importorskip("torch")
    ops = [f"{op}:float32" for op in ("FULLY_CONNECTED", "SOFTMAX", "TRANSPOSE")]
    report = oc.conform(f"cpu_torch:{name}", ops, cases=10)
    assert report.passed, report.summary
    assert report.verdict is not Verdict.IDENTICAL


def test_pytorchs_float16_window_keeps_its_partial_sums_in_float32():
    pytest.importorskip("torch")
    x = np.float32([[60000, -60000], [60000, -59968]])  # Each column's sum overflows float16.
    with oc.use(["cpu_torch:float16"]):
        total = oc.ops.stablehlo_reduce_window(
            x, np.float32(0), window_dimensions=(2, 2), reducer="ADD"
        )
    assert np.asarray(total).tolist() == [[32]]


def test_pytorchs_bfloat16_bitcast_keeps_the_bits_of_a_nan():
    pytest.importorskip("torch")
    bits = np.full(64, 0x7FC00000, np.int32)
    with oc.use(["cpu_torch:bfloat16"]):
        result = oc.ops.bitcast(bits.view(np.float32), type="INT32")
    assert np.asarray(result).tolist() == bits.tolist()


def test_pytorchs_bfloat16_suppression_does_not_round_an_overlap():
    pytest.importorskip("torch")
    # The overlap is 1/3. In bfloat16 that rounds up to 171/512, which is the threshold.
    boxes, scores = np.float32([[0, 0, 1, 3], [0, 0, 1, 1]]), np.float32([1, 0.5])
    limits = np.int32(2), np.float32(171 / 512), np.float32(0)
    with oc.use(["cpu_torch:bfloat16"]):
        chosen, _ = oc.ops.non_max_suppression_v4(boxes, scores, *limits)
    assert np.asarray(chosen).tolist() == [0, 1]


def test_torch_in_float16_averages_a_window_of_more_cells_than_float16_can_count():
    pytest.importorskip("torch")
    image = np.full((1, 256, 257, 1), 2, np.float32)
    with oc.use(["cpu_torch:float16"]):
        mean = oc.ops.average_pool_2d(image, filter_height=256, filter_width=257)
    assert mean.item() == 2


def test_pytorchs_convolutions_avoid_its_faults_with_channels_last():
    pytest.importorskip("torch")
    image, taps = np.ones((1, 1, 5, 4, 1), np.float32), np.ones((1, 4, 4, 1, 1), np.float32)
    image[0, 0, 4] = 2
    with oc.use(["cpu_torch"]):
        sums = oc.ops.conv_3d(image, taps, stride_w=3, padding="VALID")
    assert np.ravel(sums).tolist() == [16, 20]
