"""Seeded cases of every op in every dtype, on three implementations that share no arithmetic.

This asks more than `conform` does: codes must be identical, and not merely legal. The ops
that LiteRT lacks are in `test_pytorch_oracle.py`.
"""

import platform

import numpy as np
import pytest

import onert_core as oc
from onert_core.accuracy import float_info
from onert_core.dtypes import is_float
from onert_core.judge import Verdict
from onert_core.judge.judgement import Judge
from onert_core.plugin import registry
from onert_core.runtime.backends import resolve
from onert_core.runtime.replay import STRICT
from onert_core.runtime.steps import prepare, run_node
from onert_core.spec.nodes import make_node
from onert_core.spec.op import signatures_by_dtype
from onert_core.verify.conformance.cells import Cell
from onert_core.verify.conformance.known import KnownFailures
from onert_core.verify.op_cases import Case, seeded_cases
from support import ROOT, litert_results, needs

SPECS = {op: spec for op, spec in registry.all_specs().items() if not spec.run_by_core}

CASES_PER_OP = 40
LEAST_CASES_PER_DTYPE = 3
CASES_THROUGH_FLOAT32 = 6
MORE_CASES = {("CONCATENATION", "quint8"): 16}  # only this dtype rescales, and not in every case
FRACTIONS = np.setdiff1d(np.arange(-28, 29) / 4, 0)  # every float type holds these exactly

# The dtypes for which no float32 case can stand: a quantization, codes, and the real values.
WORKED = {
    ("CAST", "int4"): (None, [-8, 0, 7], [-8, 0, 7]),
    ("CAST", "uint4"): (None, [0, 8, 15], [0, 8, 15]),
    ("DEQUANTIZE", "quint4"): (oc.Quantization.of(0.5, 3), [0, 8, 15], [-1.5, 2.5, 6]),
}


def out_scale(node):
    return node.outputs[0].scale


LITERT_KNOWN = KnownFailures.read(ROOT / "plugins/litert/known-failures.txt")

# That file lists whole cells for the faults that depend on data. Only these cases meet them.
LITERT_FAULTS = {
    "NEG": lambda node, x: node.dtype[0] == "q" and (node.inputs[0].zero_point or has_least(x)),
    "NOT_EQUAL": lambda node, a, b: node.dtype == "int16",
    "POW": lambda node, a, b: b.size == 1 and np.any(np.abs(a) > 2 ** (127 / max(b.item(), 1))),
    "QUANTIZE": lambda node, x: (
        not np.all(np.abs(x, dtype=float) < np.min(out_scale(node)) * 2**30)
    ),
}


def has_least(codes):
    return np.any(codes == np.iinfo(codes.dtype).min)


def meets_a_fault(case):
    node = case.node
    entries = LITERT_KNOWN.of(Cell(node.op, node.dtype))
    if any(entry.condition and entry.covers([node]) for entry in entries):
        return True
    return node.op in LITERT_FAULTS and LITERT_FAULTS[node.op](node, *case.arrays)


def cases_of(op):
    dtypes = signatures_by_dtype(SPECS[op])
    count = max(CASES_PER_OP // len(dtypes), LEAST_CASES_PER_DTYPE)
    counts = {dtype: MORE_CASES.get((op, dtype), count) for dtype in dtypes}
    return [case for dtype, n in counts.items() for case in seeded_cases(SPECS[op], dtype, n)]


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


def test_cpu_torch_agrees_with_cpu_numpy(cases):
    needs("torch")
    op = cases[0].node.op
    claimed = {
        case.node.dtype for case in cases if resolve("cpu_torch").claims(op, case.node.dtype)
    }
    assert compare("cpu_torch", cases) == claimed - {"string"}


def in_kind(case, kind, numbers):
    """The node and arrays of a float32 case, with `numbers` of this kind for its float operands."""
    quantization = oc.Quantization.of(1.0) if kind.startswith("q") else None
    inputs, arrays = list(case.node.inputs), list(case.arrays)
    for position, given in numbers.items():
        data = given.astype(int).astype(bytes) if kind == "string" else given
        inputs[position] = oc.Value.of(kind, given.shape, quantization)
        arrays[position] = data.astype(inputs[position].dtype)
    return make_node(case.node.options, inputs), arrays


def compare_through_float32(op, kind):
    """Hold cpu_numpy, in a kind that LiteRT lacks, to LiteRT's float32 kernel on equal numbers."""
    rng, compared = np.random.default_rng(0), 0
    dtype = oc.Value.of(kind, ()).dtype
    least, most = (0, 1) if kind == "bool" else (1, 7)
    tolerance = max(float(float_info(dtype).eps), 2**-22) if is_float(dtype) else 0
    for case in seeded_cases(SPECS[op], "float32", CASES_THROUGH_FLOAT32):
        numbers = {
            position: np.asarray(
                rng.choice(FRACTIONS, value.shape)
                if is_float(dtype)
                else rng.integers(least, most, value.shape, endpoint=True)
            )
            for position, value in enumerate(case.node.inputs)
            if value and value.kind == "float32"
        }
        stand_in = Case(*in_kind(case, "float32", numbers))
        expected = None if meets_a_fault(stand_in) else litert_results(stand_in)
        if expected is None:
            continue
        node, arrays = in_kind(case, kind, numbers)
        assert node.dtype == kind
        for ours, theirs in zip(
            run_node(resolve("cpu_numpy"), node, arrays), expected, strict=True
        ):
            fits = ~(np.abs(theirs) >= 2**15)  # a long product overflows int16
            numeric = ours.astype(bytes).astype(float) if ours.dtype == object else ours
            np.testing.assert_allclose(numeric[fits].astype(complex), theirs[fits], rtol=tolerance)
            compared += np.count_nonzero(fits)
    assert compared, f"LiteRT ran no case that stands for {op} in {kind}"


def test_litert_agrees_with_cpu_numpy_in_every_dtype(cases):
    needs("ai_edge_litert")
    op = cases[0].node.op
    if platform.machine() != "x86_64" and op.endswith("LSTM"):
        pytest.skip("LiteRT's LSTMs use vector kernels, whose ties differ by processor")
    kernels = "optimized" if op == "LOCAL_RESPONSE_NORMALIZATION" else "reference"  # a fault too
    ran = compare(f"litert:{kernels}", [case for case in cases if not meets_a_fault(case)])
    if SPECS[op].oracle != "LiteRT":
        assert not ran
        return
    for dtype in signatures_by_dtype(SPECS[op]):
        if dtype not in ran and (op, dtype) not in WORKED:
            compare_through_float32(op, dtype)


@pytest.mark.parametrize(("op", "kind"), WORKED)
def test_a_conversion_that_litert_lacks_gives_the_worked_values(op, kind, each_cpu_backend):
    quantization, codes, expected = WORKED[op, kind]
    node = make_node(SPECS[op](), [oc.Value.of(kind, (3,), quantization)], ["float32"])
    (result,) = run_node(resolve(each_cpu_backend), node, [np.array(codes, node.inputs[0].dtype)])
    assert result.tolist() == expected
