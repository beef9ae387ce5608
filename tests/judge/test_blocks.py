import tracemalloc

import numpy as np
import pytest

import onert_core as oc
from onert_core.judge import blocks
from onert_core.judge.judgement import Judge
from onert_core.judge.real import RealProbe, run_definition
from onert_core.plugin import registry
from onert_core.spec.op import signatures_by_dtype
from onert_core.verify.op_cases import seeded_cases
from support.faulty import node_of

SPECS = [spec for spec in registry.all_specs().values() if spec.core_axes is not None]


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_bounds_are_the_same_in_blocks_as_for_the_whole(spec, monkeypatch):
    for dtype in signatures_by_dtype(spec):
        for case in seeded_cases(spec, dtype, 3):
            (result,) = run_definition(case.node, case.arrays)
            monkeypatch.setattr(blocks, "BLOCK_VALUES", result.size // 3 + 1)
            probe = RealProbe(case.node, case.arrays, [result])
            with np.errstate(all="ignore"):
                (whole,) = case.node.options.contract(case.node).allowed(probe)
            (joined,) = Judge(case.node, case.arrays, [result]).allowed
            for name, expected in vars(whole).items():
                got = getattr(joined, name)
                if expected is None:
                    assert got is None
                else:
                    np.testing.assert_array_equal(*np.broadcast_arrays(got, expected), name)


def test_the_bounds_of_a_large_softmax_take_little_more_memory_than_they_hold():
    node = node_of("SOFTMAX", oc.Value.of("float32", [2, 1000, 1000]))
    logits = np.random.default_rng(0).normal(size=(2, 1000, 1000)).astype(np.float32)
    judge = Judge(node, [logits], run_definition(node, [logits]))
    tracemalloc.start()
    try:
        assert judge.allowed[0].low.shape == logits.shape
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 6 * logits.nbytes  # two float32 bounds and one float64 real value make 4
