"""Seeded cases of every op in every dtype, on three implementations that share no arithmetic.

This asks more than `conform` does: codes must be identical, and not merely legal.
"""

import platform

import numpy as np
import pytest

import onert_core as oc
from onert_core.judge import Verdict
from onert_core.judge.judgement import Judge
from onert_core.plugin import registry
from onert_core.runtime.backends import resolve
from onert_core.runtime.replay import STRICT
from onert_core.runtime.steps import prepare, run_node
from onert_core.spec.op import signatures_by_dtype
from onert_core.verify.op_cases import seeded_cases
from support import needs

SPECS = {op: spec for op, spec in registry.all_specs().items() if not spec.run_by_core}

CASES_PER_OP = 40
LEAST_CASES_PER_DTYPE = 3


def out_scale(node):
    return node.outputs[0].scale


def has_a_fine_result(node, a, b):
    return node.dtype == "qint16" and max(v.scale for v in node.inputs) >= out_scale(node) * 2**14


# The cases that meet a fault of docs/known-faults.md, by op.
LITERT_FAULTS = {
    "ADD": has_a_fine_result,
    "HARD_SWISH": lambda node, x: node.dtype != "float32" and node.inputs[0].scale < 2**-21,
    "NOT_EQUAL": lambda node, a, b: node.dtype == "int16",
    "ONE_HOT": lambda node, indices, *_: np.any(indices != indices.astype(np.int32)),
    "POW": lambda node, a, b: b.size == 1 and np.any(np.abs(a) > 2 ** (127 / max(b.item(), 1))),
    "QUANTIZE": lambda node, x: (
        not np.all(np.abs(x, dtype=float) < np.min(out_scale(node)) * 2**30)
    ),
    "RELU6": lambda node, x: node.dtype.startswith("q") and out_scale(node) < 6 * 2**-31,
    "REVERSE_SEQUENCE": lambda node, x, lengths: not x.size,
    "SUB": has_a_fine_result,
    "SVDF": lambda node, *_: node.inputs[4].kind == "qint8",
}


def meets_a_fault(case):
    node = case.node
    bound = {"RELU6": 6, "RELU_N1_TO_1": 1}.get(
        getattr(node.options, "fused_activation_function", "")
    )
    if bound and out_scale(node) and bound / out_scale(node) >= 2**31:
        return True
    return node.op in LITERT_FAULTS and LITERT_FAULTS[node.op](node, *case.arrays)


def cases_of(op):
    dtypes = signatures_by_dtype(SPECS[op])
    count = max(CASES_PER_OP // len(dtypes), LEAST_CASES_PER_DTYPE)
    return [case for dtype in dtypes for case in seeded_cases(SPECS[op], dtype, count)]


def judge_of(case):
    return Judge(case.node, case.arrays, run_node(resolve("cpu_numpy"), case.node, case.arrays))


def compare(backend, cases):
    """Hold the backend to cpu_numpy, and give the dtypes in which it ran anything."""
    ran = set()
    for case in cases:
        try:
            results = prepare(resolve(backend), case.graph, STRICT)(*case.feeds)
        except oc.Decline:
            continue
        judgement = judge_of(case)(results)
        assert not judgement.verdict.failed, f"{case.node!r}: {judgement.summary}"
        if all(result.dtype.kind in "iub" for result in results):
            assert judgement.verdict is not Verdict.ROUNDING, f"{case.node!r}: {judgement.summary}"
        ran.add(case.node.dtype)
    return ran


@pytest.fixture(scope="module", params=SPECS)
def cases(request):
    return cases_of(request.param)


def test_cpu_numpy_keeps_the_contract(cases):
    for case in cases:
        judgement = judge_of(case).audit()
        assert not judgement.verdict.failed, f"{case.node!r}: {judgement.summary}"


def test_cpu_torch_agrees_with_cpu_numpy(cases):
    needs("torch")
    op = cases[0].node.op
    claimed = {
        case.node.dtype for case in cases if resolve("cpu_torch").claims(op, case.node.dtype)
    }
    assert compare("cpu_torch", cases) == claimed - {"string"}


def test_litert_agrees_with_cpu_numpy(cases):
    needs("ai_edge_litert")
    op = cases[0].node.op
    if platform.machine() != "x86_64" and op.endswith("LSTM"):
        pytest.skip("LiteRT's LSTMs use vector kernels, whose ties differ by processor")
    kernels = "optimized" if op == "LOCAL_RESPONSE_NORMALIZATION" else "reference"  # a fault too
    sound = [case for case in cases if not meets_a_fault(case)]
    assert bool(compare(f"litert:{kernels}", sound)) == (SPECS[op].oracle == "LiteRT")
