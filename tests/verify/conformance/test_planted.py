"""The generator's measure. `benchmarks/conformance.py` repeats it over several seeds."""

from pathlib import Path

import pytest

import onert_core as oc
from onert_core.testing import assert_conforms
from onert_core.verify.conformance.find_failure import FailureSearch
from support.planted import BUGS, LEGAL


def label(planted):
    return f"{planted.cell} {planted.name}"


def test_at_least_95_percent_of_planted_bugs_are_caught(monkeypatch):
    # Shrinking a failure, and searching on after it, would take most of the time.
    monkeypatch.setattr(FailureSearch, "_shrink", lambda *_: None)
    monkeypatch.setattr(FailureSearch, "_gives_up", lambda search: search.found)
    missed = [label(bug) for bug in BUGS if oc.conform(bug.backend, bug.cell).exit_status != 1]
    assert len(BUGS) >= 100
    assert len(missed) <= 0.05 * len(BUGS), missed


@pytest.mark.parametrize("variant", LEGAL, ids=label)
def test_another_way_of_rounding_or_summing_raises_no_alarm(variant):
    report = oc.conform(variant.backend, variant.cell, cases=40)
    assert report.passed, report.summary


@pytest.mark.parametrize(
    ("name", "most_values", "words"),
    [
        ("leaves zeros above rank 4", 2, "it gave 0"),
        ("skips the tail after whole vectors of 16", 17, "at [16]"),
        ("rounds down", 3, "1 of 1 values"),
        ("writes into its input", 1, "wrote into one of its inputs"),
        ("reuses its output buffer", 2, "reuses an output buffer"),
        ("does not clear its accumulator", 2, "two calls on the same inputs"),
        ("keeps its first result", 2, "returned the first call's result"),
        ("returns int64", 2, "returned int64[] instead of int32[]"),
        ("squeezes its result", 2, "returned int32[] instead of int32[1]"),
    ],
)
def test_a_failure_is_named_shrunk_and_saved(name, most_values, words, tmp_path):
    bug = next(bug for bug in BUGS if bug.name == name)
    (result,) = oc.conform(bug.backend, bug.cell, cases=40, repro=tmp_path).results
    assert result.verdict == "wrong"
    assert words in result.summary
    assert result.values <= most_values
    saved = Path(result.repro, "model.tflite"), Path(result.repro, "inputs.npz")
    assert_conforms(*saved, "cpu_numpy")
    with pytest.raises(AssertionError, match="planted, wrong"):
        assert_conforms(*saved, bug.backend)
