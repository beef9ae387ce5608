import io
import json

import numpy as np
import pytest
from rich.console import Console

import onert_core as oc
from onert_core.judge.judgement import Judge
from onert_core.judge.rules import RuleTally
from onert_core.report.conform_files import conform_page
from onert_core.report.conform_terminal import print_conform
from support.faulty import node_of, reference_results


@pytest.fixture(scope="module")
def report():
    backend = oc.Backend("npu")

    @backend.kernel("MUL", dtypes="qint8")
    def multiply(node):
        (a, b), (out,) = node.inputs, node.outputs
        if node.options.fused_activation_function != "NONE":
            raise oc.Decline("no <b>clamp</b>")

        def run(x, y):
            steps = (x.astype(int) - a.zero_point) * (y.astype(int) - b.zero_point)
            codes = np.rint(steps * (a.scale * b.scale / out.scale)) + out.zero_point
            return np.clip(codes, -128, 127).astype(np.int8)

        return run

    return oc.conform(backend, cases=60)


def test_the_json_says_what_was_taken_declined_and_never_drawn(report):
    coverage = json.loads(json.dumps(report.to_json()))["results"][0]["coverage"]
    activation = coverage["features"]["fused_activation_function"]
    assert activation["taken"] == {"NONE": 60}
    assert activation["declined"] == ["RELU", "RELU_N1_TO_1", "RELU6"]
    assert coverage["steps"] == 1
    # Unless a case has a tie, all the rules that round once give the same codes.
    assert coverage["rule"] in ("single", "float32, ties to even", "float64, ties to even")


def test_the_terminal_and_the_page_say_what_a_pass_covers(report):
    print_conform(report, Console(file=(text := io.StringIO())))
    page = conform_page(report)
    for shown in (text.getvalue(), page):
        assert "up to 1 step from the reference" in shown
        assert "fused_activation_function RELU, RELU_N1_TO_1, RELU6" in shown
    assert "no <b>clamp</b>" in text.getvalue()
    assert "<b>clamp" not in page


def test_an_empty_result_does_not_make_a_refuted_rule_fit_again():
    tally, scales = RuleTally(), oc.Quantization.of(0.5)
    for codes, right in (([1], [0]), ([], [])):  # 1 * 0.5 is a tie, which this kernel rounds to 0.
        a = np.int8(codes)
        node = node_of("MUL", *[oc.Value.of("qint8", a.shape, scales)] * 2)
        judge = Judge(node, [a, a], reference_results(node, [a, a]))
        (found,) = judge([np.int8(right)]).comparisons or judge.audit().comparisons
        tally.add(judge.probe, found)
    assert "float64, ties to even" in tally.fitting
    assert "double" not in tally.fitting


def test_a_declared_rule_is_the_rule_that_the_report_names():
    designed = oc.Backend("npu")
    designed.declare("MUL:qint8", rule="single, 16-bit multiplier")
    (result,) = oc.conform(oc.emulate(designed), "MUL:qint8", cases=20).results
    assert result.coverage["rule"] == "single, 16-bit multiplier"
