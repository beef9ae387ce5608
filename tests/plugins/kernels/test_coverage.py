import sys

import pytest

from onert_core import ops
from onert_core.accuracy import Contract
from onert_core.plugin import registry
from onert_core.runtime.eager.calls import function_name
from onert_core.runtime.steps import run_node
from onert_core.spec.op import signatures_by_dtype
from onert_core.verify.op_cases import seeded_cases
from support import needs, shared_file

SPECS = {op: spec for op, spec in registry.all_specs().items() if not spec.run_by_core}


def listed_specs():
    _, *rows = shared_file("ops.tsv").read_text().splitlines()
    return [registry.find_spec(row.split("\t")[0]) for row in rows]


def test_every_op_in_scope_is_declared():
    specs = listed_specs()
    assert len(specs) == 189
    assert all(spec.run_by_core or spec.name in SPECS for spec in specs)


@pytest.mark.parametrize("op", SPECS)
def test_an_op_has_a_function_a_generator_a_contract_and_a_kernel_for_each_dtype(op):
    spec, backend = SPECS[op], registry.get_backend("cpu_numpy")
    assert getattr(ops, function_name(op)).__doc__
    assert callable(spec.example)
    assert isinstance(spec.accuracy, Contract)
    assert all(backend.find_kernel(op, dtype) for dtype in signatures_by_dtype(spec))


def test_cpu_torch_has_every_numeric_op():
    needs("torch")
    claimed = registry.get_backend("cpu_torch").kernels
    assert SPECS.keys() - claimed.keys() == {"LSH_PROJECTION", "SKIP_GRAM"}
    assert len(claimed) >= 140


def test_cpu_torch_never_calls_cpu_numpy():
    needs("torch")
    backend, modules = registry.get_backend("cpu_torch"), set()
    cases = [
        case
        for op, by_dtype in backend.kernels.items()
        for position, dtype in enumerate(signatures_by_dtype(SPECS[op]))
        if position == 0 or dtype in by_dtype  # each kernel function, at least once
        for case in seeded_cases(SPECS[op], dtype, 1)
    ]
    sys.setprofile(lambda frame, *_: modules.add(frame.f_globals.get("__name__", "")))
    try:
        for case in cases:
            run_node(backend, case.node, case.arrays)
    finally:
        sys.setprofile(None)
    packages = {module.partition(".")[0] for module in modules}
    assert "onert_cpu_torch" in packages
    assert "onert_cpu_numpy" not in packages
