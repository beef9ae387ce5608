"""Several failures of one op and dtype, and known failures with conditions."""

import itertools

import numpy as np
import pytest

import onert_core as oc
from onert_core.judge import Verdict
from onert_core.report.conform_files import conform_page
from onert_core.verify.calls import RecordedCall
from onert_core.verify.conformance.checker import CaseOutcome, RecordedCase
from onert_core.verify.conformance.condition import Condition
from onert_core.verify.conformance.traits import Traits
from support import fed, node


def adding(change):
    """A backend whose int32 ADD passes the right result through `change(node, result)`."""
    backend = oc.Backend("npu")

    @backend.kernel("ADD", dtypes=["int32"])
    def add(node):
        right = oc.kernel_for(node)
        return lambda *operands: change(node, right(*operands))

    return backend


def bad_relu6(node, result):
    return result + np.int32(node.options.fused_activation_function == "RELU6")


def bad_tail(node, result):
    return result + np.int32(result.size > 16)


def bad_rank(node, result):
    if result.ndim > 4:
        raise IndexError("too many axes")
    return result


def with_known(tmp_path, text, backend):
    (tmp_path / "known.txt").write_text(text)
    return oc.conform(backend, cases=60, known_failures=tmp_path / "known.txt")


def test_each_distinct_failure_is_shrunk_and_saved(tmp_path):
    backend = adding(lambda n, result: bad_relu6(n, bad_tail(n, bad_rank(n, result))))
    (result,) = oc.conform(backend, cases=60, repro=tmp_path).results
    found = {(one.verdict, "RELU6" in one.case, one.values > 8) for one in result.failures}
    assert found == {("wrong", True, False), ("wrong", False, True), ("error", False, False)}
    assert result.cases == 60
    assert len({one.repro for one in result.failures}) == len(list(tmp_path.iterdir())) > 2


def test_a_fault_at_high_ranks_does_not_hide_one_at_a_low_rank():
    def failing_at(rank):
        add = node("ADD", *[fed("int32", [1] * rank)] * 2)
        call = RecordedCall(add, [np.ones([1] * rank, np.int32)] * 2, ())
        return Traits.of(RecordedCase.of([call]), CaseOutcome(Verdict.WRONG))

    low, high = failing_at(2), failing_at(6)
    assert not high.explains(low) and not high.is_repeated_by(low)
    assert low.explains(high)


def test_one_fault_is_reported_once():
    (result,) = oc.conform(adding(lambda node, result: result + np.int32(1)), cases=40).results
    assert len(result.failures) == 1
    assert result.failed > 30


def test_a_kernel_that_is_wrong_only_on_its_second_call_fails():
    backend = oc.Backend("npu")

    @backend.kernel("NEG", dtypes=["int32"])
    def negate(node):
        calls = itertools.count()
        return lambda x: np.int32(next(calls) == 1 and len(np.unique(x)) > 1) - x

    assert "on its second call, with other data" in oc.conform(backend, cases=20).summary


def test_a_kernel_that_keeps_its_smaller_operand_fails():
    backend = oc.Backend("npu")

    @backend.kernel("MAXIMUM", dtypes=["int32"])
    def maximum(node):
        kept = {}
        return lambda a, b: np.maximum(a, kept.setdefault(0, b.copy()) if b.size < a.size else b)

    assert oc.conform(backend, cases=25).verdict == "wrong"


def test_a_condition_excuses_its_cases_and_no_others(tmp_path):
    entry = 'ADD:int32 if fused_activation_function == "RELU6"  # errata 7'
    report = with_known(tmp_path, entry, adding(bad_relu6))
    (result,) = report.results
    assert (report.passed, result.known, report.stale) == (True, "errata 7", [])
    assert result.compared == 60
    assert result.excused > 0

    report = with_known(tmp_path, entry, adding(lambda n, r: bad_relu6(n, bad_tail(n, r))))
    assert not report.passed
    assert "RELU6" not in report.results[0].case


def test_a_condition_under_which_nothing_fails_is_stale(tmp_path):
    report = with_known(
        tmp_path, "ADD if result.rank > 4\nADD if result.rank == 2", adding(bad_rank)
    )
    assert report.passed
    assert [message.split(", ")[1][:6] for message in report.stale] == ["line 2"]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("a.rnak > 4", 'Did you mean "a.rank"'),
        ("fused_activation_function == RELU", "put it in quotes"),
        ("a.rank >", "is not a condition"),
        ("", "is not a condition"),
        ("open('x', 'w')", "cannot hold"),
        ("a.rank.real", "cannot hold"),
        ("9 ** 9 ** 9", "cannot hold"),
        ("a.kind > 4", "mixes values of different types"),
        ("-" * 600 + "1", "may have 500 characters"),
    ],
)
def test_a_bad_condition_is_refused_with_its_line(condition, message, tmp_path):
    with pytest.raises(oc.ConfigError, match=f"line 1: .*{message}"):
        with_known(tmp_path, f"ADD if {condition}", adding(bad_rank))


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("x.shape == [1, 8] and x.shape[-1] % 4 == 0", True),
        ("1 < x.shape[0] < 9", False),
        ('x.kind in ("qint8", "qint16") and not empty', True),
        ("x.shape[5] == 1", False),
        ("bias.scale < 1e-9 or empty == false", True),
    ],
)
def test_conditions_mean_what_they_do_in_python(text, holds):
    assert Condition(text)({"x.shape": (1, 8), "x.kind": "qint8", "empty": False}) is holds


def test_a_backend_that_cannot_load_is_reported_once():
    def load(node):
        raise OSError("libnpu.so: cannot open shared object file")

    backend = oc.Backend("npu")
    backend.kernel("NEG", "ABS", "MAXIMUM", dtypes=["float32", "int32"])(load)
    report = oc.conform(backend)
    assert len(report.failures) == 6
    assert report.summary.count("libnpu.so") == conform_page(report).count("<p>it raised") == 1
    assert "and 5 more, on every case" in report.summary
