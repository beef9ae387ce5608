import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import onert_core as oc
from support import ROOT, needs
from support.installed import run_python


def backend_with(**kernels):
    backend = oc.Backend("npu")
    for op, run in kernels.items():
        backend.kernel(op, dtypes=["float32", "int32"])(lambda node, run=run: run)
    return backend


def verdicts(report):
    return {result.label: result.verdict for result in report.results}


def test_every_claimed_op_and_dtype_is_tested_and_no_other():
    report = oc.conform(backend_with(NEG=np.negative, MAXIMUM=np.minimum), cases=20)
    assert verdicts(report) == {
        "MAXIMUM:float32": "wrong",
        "MAXIMUM:int32": "wrong",
        "NEG:float32": "identical",
        "NEG:int32": "identical",
    }
    assert (report.exit_status, report.results[-1].cases) == (1, 20)


def test_the_same_seed_gives_the_same_report_whatever_else_is_tested():
    backend = backend_with(NEG=np.abs, MAXIMUM=lambda a, b: np.maximum(a, b) * (a.size < 3000))
    first, again, other = (oc.conform(backend, "*:int32", seed=seed) for seed in (5, 5, 6))
    assert first.to_json() == again.to_json() == pickle.loads(pickle.dumps(first)).to_json()
    assert first.results != other.results
    assert oc.conform(backend, "NEG:int32", seed=5).results == first.results[1:]


def test_a_report_does_not_depend_on_the_process_or_on_what_it_has_imported(tmp_path):
    (tmp_path / "numbers_of_ours.py").write_text(f"NUMBERS = {list(range(100, 70000, 7))}")
    script = (
        "import onert_core as oc; from support.planted.tails import BUGS\n"
        "print([oc.conform(bug.backend, bug.cell).to_json() for bug in BUGS[:2]])"
    )
    first, second = (
        run_python(ROOT / "tests", "-c", prelude + script, cwd=tmp_path)
        for prelude in ("", "import numbers_of_ours; ")
    )
    assert first == second
    assert "wrong" in first[1]


def test_a_backend_that_declines_everything_has_not_passed():
    def decline(node):
        raise oc.Decline("not today")

    backend = oc.Backend("npu")
    assert oc.conform(backend).exit_status == 3
    backend.kernel("NEG")(decline)
    report = oc.conform(backend, cases=3)
    assert (report.exit_status, report.results[0].summary) == (3, "not today")


def test_an_op_that_is_asked_for_and_not_claimed_is_declined():
    report = oc.conform(backend_with(NEG=np.negative), ["abs:FLOAT32"])
    assert (verdicts(report), report.exit_status) == ({"ABS:float32": "declined"}, 3)


def test_a_fault_on_empty_tensors_hides_no_other():
    def negate(x):
        return -x * (x.size // x.size) * (x.ndim == 0 or x.shape[-1] <= 16)

    results = [
        oc.conform(backend_with(NEG=negate), "NEG:int32", cases=100, seed=s).results[0]
        for s in range(3)
    ]
    assert {(result.verdict, result.values) for result in results} == {("wrong", 17)}
    assert any((one.verdict, one.values) == ("error", 0) for r in results for one in r.failures)


def test_a_failure_that_does_not_repeat_is_still_reported():
    offsets = iter([1])
    backend = backend_with(NEG=lambda x: next(offsets, 0) - x)
    (result,) = oc.conform(backend, "NEG:int32").results
    assert result.verdict == "wrong"
    assert "did not do so again" in result.summary


def test_a_wrong_reference_does_not_condemn_a_right_backend():
    wrong = backend_with(NEG=np.abs)
    wrong.name = "other"
    assert oc.conform(backend_with(NEG=np.negative), cases=10, reference=wrong).passed


def test_a_known_failure_passes_and_a_stale_entry_is_named(tmp_path):
    known = tmp_path / "known.txt"
    known.write_text("# ours\r\nmaximum:*  # no comparator\r\nNEG:int32\r\nABS\r\n", "utf-16")
    backend = backend_with(NEG=np.negative, MAXIMUM=np.minimum)
    report = oc.conform(backend, "*:int32", cases=10, known_failures=known)
    assert (report.passed, report.results[0].known) == (True, "no comparator")
    (stale,) = report.stale
    assert "line 3: NEG:int32 is stale" in stale


def test_a_repro_states_its_format_and_nothing_else_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    oc.conform(backend_with(NEG=np.abs), "NEG:int32", repro="out")
    files = ["case.h", "inputs.npz", "model.tflite", "onert_core.h", "repro.json"]
    files.append("test_npu_neg_int32.py")
    assert sorted(path.name for path in tmp_path.rglob("*") if path.is_file()) == files
    about = json.loads(Path("out/npu_neg_int32/repro.json").read_text())
    assert (about["format"], about["backend"], about["model"]) == (1, "npu", "model.tflite")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ops": "CONV2D"}, 'Did you mean "CONV_2D"'),
        ({"ops": "ADD:flaot32"}, 'Did you mean "float32"'),
        ({"ops": "WHILE"}, "run by onert-core itself"),
        ({"ops": "Q*Q"}, "no op matches"),
        ({"cases": 0}, "test nothing"),
        ({"timeout": -1}, "seconds above 0"),
        ({"known_failures": "absent.txt"}, "cannot read absent.txt"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(oc.Error, match=message):
        oc.conform("cpu_numpy", **arguments)


@pytest.mark.parametrize(
    ("op", "case"),
    [
        ("SELECT", "input 0: bool[2]"),
        ("ONE_HOT", "input 0: int64["),
        ("MAXIMUM", "1, 1, 1]"),
        ("QUANTIZE", "expected 0: qint8"),
    ],
)
def test_onerts_known_faults_are_found_unaided(op, case, tmp_path):
    needs("onert")
    known = tmp_path / "known.txt"
    known.write_text("SELECT if result.rank > 4  # a second fault, which is met first")
    (result,) = oc.conform("onert", f"{op}:float32", known_failures=known).results
    assert result.verdict == "wrong"
    assert result.values <= 16
    assert case in result.case


@pytest.mark.parametrize(
    ("backend", "cases", "problem"),
    [(["cpu_numpy"], 1, "expected one backend"), ("cpu_numpy", "1", "whole number")],
)
def test_an_argument_of_the_wrong_type_is_refused(backend, cases, problem):
    with pytest.raises(oc.ConfigError, match=problem):
        oc.conform(backend, "NEG", cases=cases)
