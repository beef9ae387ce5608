from pathlib import Path

import numpy as np
import pytest

import onert_core as oc
from onert_core.spec.nodes import make_node
from support import constant, fed, fused_norm, model_bytes, needs, node, shared_file
from support.composites import EPSILON, composite, fused, gain_for, rms_norm, rms_norms
from support.installed import install, run_python


def in_float64(x, gain, epsilon):
    return rms_norm(x.astype(np.float64), gain, epsilon)


def summed_in_order(x, gain, epsilon):
    mean = np.cumsum(x * x / np.float32(x.shape[-1]), axis=-1)[..., -1:]
    return x * (gain / np.sqrt(mean + np.float32(epsilon)))


def sample_variance(x, gain, epsilon):
    return x * gain / np.sqrt((x * x).sum(-1, keepdims=True) / (x.shape[-1] - 1) + epsilon)


def epsilon_outside_the_root(x, gain, epsilon):
    return x * gain / (np.sqrt((x * x).mean(-1, keepdims=True)) + epsilon)


def through_float16(x, gain, epsilon):
    return rms_norm(x, gain, epsilon).astype(np.float16)


@pytest.mark.parametrize("width", [1, 7, 2048])
@pytest.mark.parametrize("kernel", [rms_norm, in_float64, summed_in_order])
def test_a_right_fused_kernel_passes(kernel, width):
    report = oc.diff(rms_norms(shape=(8, width)), [fused(kernel)])
    assert report.passed, report.summary
    found = report.backends["fused"].ops
    assert [(op.op, op.verdict.agreed) for op in found] == [("NEG", False), ("odml.rms_norm", True)]


@pytest.mark.parametrize("width", [7, 2048])
@pytest.mark.parametrize("kernel", [sample_variance, epsilon_outside_the_root, through_float16])
def test_a_slightly_wrong_fused_kernel_fails(kernel, width):
    found = oc.diff(rms_norms(shape=(8, width)), [fused(kernel)]).backends["fused"]
    assert (found.verdict, found.first_wrong) == ("wrong", 1)


def test_the_repro_of_a_composite_fails_for_the_wrong_kernel_only(tmp_path):
    report = oc.diff(rms_norms(), [fused(sample_variance)], repro=tmp_path)
    folder = Path(report.backends["fused"].ops[1].repro)
    for kernel, passes in ((sample_variance, False), (rms_norm, True)):
        again = oc.diff(folder / "model.tflite", [fused(kernel)], inputs=folder / "inputs.npz")
        assert again.passed is passes


def test_a_wrong_op_in_a_shared_body_is_reported_for_each_composite():
    halving = oc.Backend("halving")
    halving.kernel("RSQRT")(lambda node: lambda x: x**-0.5 / 2)
    found = oc.diff(rms_norms(2), [halving, fused()]).backends["halving"]
    wrong = [(op.label, op.origin[:19]) for op in found.ops if op.verdict.failed]
    assert wrong == [("1/1:3", "op 1 (odml.rms_norm"), ("2/1:3", "op 2 (odml.rms_norm")]
    assert found.first_wrong == 1


@pytest.mark.parametrize(("offset", "passes"), [(0, True), (12, False)])
def test_a_quantized_kernel_may_skip_the_rounding_between_ops(offset, passes):
    def codes(scale):
        return oc.Quantization.of(scale, 0)

    x = fed("qint8", (256,), quantization=codes(0.1))
    coarse = make_node(node("ADD", x, x).options, [x, x], quantization=codes(0.31))
    fine = make_node(coarse.options, [*coarse.outputs, x], quantization=codes(0.3))
    outer = fed("qint8", (256,), quantization=codes(0.1))
    model = model_bytes([composite("test.triple", oc.Graph.cut([coarse, fine]), outer)])
    backend = oc.Backend("exact")
    backend.kernel("test.triple")(
        lambda node: lambda x: x.clip(-128, 127 - offset) + np.int8(offset)
    )
    assert oc.diff(model, [backend]).passed is passes


def test_a_composite_of_exact_ops_must_match_exactly():
    body = oc.Graph.cut([node("MAXIMUM", fed("float32", (9,)), constant(0.5))])
    model = model_bytes([composite("test.floor", body, fed("float32", (9,)))])
    backend = oc.Backend("near")
    backend.kernel("test.floor")(lambda node: lambda x: np.nextafter(np.maximum(x, 0.5), 9))
    assert not oc.diff(model, [backend]).passed


@pytest.mark.parametrize("name", ["l2_norm_composite", "odml_sdpa_composite_gqa"])
def test_litert_agrees_with_the_body_of_a_real_composite(name):
    needs("ai_edge_litert")
    report = oc.diff(shared_file(f"models/litert/{name}.tflite"), ["litert:optimized"])
    assert report.passed, report.summary
    assert any(
        op.op.startswith("odml.") and op.calls for op in report.backends["litert:optimized"].ops
    )


def test_isolated_backends_are_judged_on_a_composite_and_its_repro_fails(tmp_path):
    site = install(tmp_path, fused_norm.__file__)
    (tmp_path / "m.tflite").write_bytes(rms_norms())
    arguments = ["m.tflite", "-b", "right_norm", "-b", "wrong_norm", "--repro", "repros"]
    status, printed = run_python(site, "-m", "onert_core", "diff", *arguments, cwd=tmp_path)
    assert status == 1, printed
    assert "wrong op 1 odml.rms_norm float32" in printed
    (test,) = tmp_path.glob("repros/*/test_*.py")
    assert test.parent.name == "wrong_norm_op1_odml_rms_norm"
    status, printed = run_python(site, "-m", "pytest", "-q", test, cwd=tmp_path)
    assert "1 failed" in printed
    assert "odml.rms_norm" in printed


@pytest.mark.parametrize(("kernel", "passes"), [(rms_norm, True), (sample_variance, False)])
def test_a_dump_is_judged_on_the_results_of_a_composite(kernel, passes, tmp_path):
    x = np.random.default_rng(0).normal(size=(3, 64)).astype(np.float32)
    result = kernel(-x, gain_for(64), EPSILON).astype(np.float32)
    np.savez(tmp_path / "dump.npz", **{"0": x, "1": -x, "3": result})
    assert oc.diff(rms_norms(), dump=tmp_path / "dump.npz").passed is passes
