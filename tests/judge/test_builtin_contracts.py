"""A contract must allow the rounding of an ordinary kernel. This does not show that it is right."""

import pytest

from onert_core import Op
from onert_core.accuracy import Exact
from onert_core.judge.judgement import Judge
from onert_core.plugin import registry
from onert_core.runtime.backends import resolve
from onert_core.runtime.steps import run_node
from onert_core.spec.op import signatures_by_dtype
from onert_core.verify.op_cases import seeded_cases

SPECS = {op: spec for op, spec in registry.all_specs().items() if not spec.run_by_core}
INEXACT = [
    op
    for op, spec in SPECS.items()
    if not isinstance(spec.accuracy, Exact) or spec.contract is not Op.contract
]


@pytest.mark.parametrize("op", INEXACT)
def test_the_bounds_around_the_real_value_hold_cpu_numpys_rounded_result(op):
    dtypes = signatures_by_dtype(SPECS[op])
    for dtype in dtypes:
        for case in seeded_cases(SPECS[op], dtype, max(40 // len(dtypes), 3)):
            results = run_node(resolve("cpu_numpy"), case.node, case.arrays)
            judgement = Judge(case.node, case.arrays, results).audit()
            assert not judgement.verdict.failed, f"{case.node!r}: {judgement.summary}"
