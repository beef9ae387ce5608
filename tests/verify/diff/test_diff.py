import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import write_model
from onert_core.plugin.registry import find_spec
from support import constant, model_bytes, needs
from support.faulty import backend_of, conv_backend, conv_chain, node_of, stuck_channel

CHAIN = model_bytes(conv_chain(3))


def verdicts(report, backend="npu"):
    return [op.verdict for op in report.backends[backend].ops]


def test_only_the_faulty_op_is_wrong_though_its_error_spreads():
    report = oc.diff(CHAIN, [conv_backend(spoil=stuck_channel)])
    found = report.backends["npu"]
    assert verdicts(report) == ["rounding", "wrong", "rounding"]
    assert (found.first_wrong, report.exit_status) == (1, 1)
    assert found.ops[1].fault.channels == [conv_chain(2)[1].inputs[2].data.argmax()]
    assert found.ops[2].accumulated > 5 * found.ops[2].isolated


def test_drift_from_legal_rounding_is_reported_but_passes():
    report = oc.diff(CHAIN, [conv_backend(), "cpu_numpy"], inputs=2)
    assert report.passed
    assert report.backends["npu"].outputs[0].largest >= 1
    assert [op.calls for op in report.backends["npu"].ops] == [2, 2, 2]
    assert all(op.rule for op in report.backends["npu"].ops)
    assert verdicts(report, "cpu_numpy") == ["identical"] * 3


def test_the_rule_of_a_quantize_op_is_named():
    node = node_of("QUANTIZE", oc.Value.of("float32", [3]), quantization=oc.Quantization.of(1))
    to_even = backend_of("QUANTIZE", lambda x: np.rint(x).astype(np.int8))
    report = oc.diff(model_bytes([node]), to_even, inputs=[[np.float32([0.5, 1.5, -2.5])]])
    assert report.backends["npu"].ops[0].rule == "float32, ties to even"


def test_a_change_of_the_top_class_is_reported():
    model = model_bytes([node_of("TANH", oc.Value.of("float32", (1, 2)))])
    nudged = backend_of("TANH", lambda x: np.tanh(x) * np.float32([1, 1 + 2**-23]))
    report = oc.diff(model, nudged, inputs=[[np.float32([[2, 1]])], [np.float32([[1, 1]])]])
    assert report.passed
    changes = report.backends["npu"].outputs[0].top_class_changes
    assert changes == [{"sample": 1, "reference": 0, "got": 1}]


def test_a_backend_that_declines_everything_has_not_passed():
    report = oc.diff(CHAIN, [oc.Backend("npu")])
    assert (verdicts(report), report.exit_status) == (["declined"] * 3, 3)


def test_an_exception_is_one_ops_verdict_and_the_rest_go_on():
    def raises(node, result):
        return 1 / 0 if node.index == 0 else result

    report = oc.diff(CHAIN, [conv_backend(spoil=raises)])
    assert (verdicts(report), report.exit_status) == (["error", "rounding", "rounding"], 1)
    assert "ZeroDivisionError" in report.summary


def test_a_reference_that_breaks_the_contract_takes_the_blame():
    report = oc.diff(CHAIN, ["cpu_numpy"], reference=conv_backend(spoil=stuck_channel))
    assert [op.index for op in report.reference_faults] == [1]
    assert report.backends["cpu_numpy"].verdict == "rounding"
    assert report.exit_status == 1


def test_ops_that_the_reference_declines_are_noted():
    report = oc.diff(CHAIN, [conv_backend()], reference=oc.Backend("idle"))
    assert "cpu_numpy is the reference for 3 ops that idle declined" in report.notes[0]


def test_ops_on_constants_are_compared_not_folded_away():
    folded = node_of("MAXIMUM", constant([1, 5], "int32"), constant([3, 2], "int32"))
    model = model_bytes([folded, node_of("ADD", oc.Value.of("int32", [2]), folded.outputs[0])])
    assert verdicts(oc.diff(model, backend_of("MAXIMUM", np.minimum))) == ["wrong", "declined"]


def test_a_fault_on_a_late_turn_of_a_loop_is_found_in_its_body():
    def graph(op, operand):
        return oc.Graph.cut([node_of(op, oc.Value.of("int32", ()), constant(operand, "int32"))])

    start, end = oc.Value.of("int32", ()), oc.Value.of("int32", ())
    options = find_spec("WHILE")(cond_subgraph_index=1, body_subgraph_index=2)
    loop = oc.Node(options, (start,), (end,), bodies=(graph("LESS", 100), graph("ADD", 1)))
    skips = backend_of("ADD", lambda a, b: a + b + np.int32(a == 90))
    found = oc.diff(model_bytes([loop]), skips, inputs=[[np.int32(0)]]).backends["npu"]
    assert [(op.label, op.verdict, op.calls) for op in found.ops] == [
        ("1:0", "declined", 0),
        ("2:0", "wrong", 100),
    ]


def test_a_fault_that_needs_state_shows_on_default_inputs():
    weights, recurrent = constant([[0.5]]), constant([[0.25]])
    x, state = oc.Value.of("float32", (1, 1)), oc.Value.of("float32", (1, 1))
    bias = constant([0])
    node = node_of("RNN", x, weights, recurrent, bias, state, fused_activation_function="NONE")
    model = write_model(oc.Graph((node,), (x,), node.outputs[:1]))
    forgets = backend_of("RNN", lambda x, w, r, b, state: (x * w, x * w))
    assert verdicts(oc.diff(model, forgets, inputs=1)) == ["identical"]
    assert verdicts(oc.diff(model, forgets)) == ["wrong"]


def test_each_input_may_have_a_shape_of_its_own():
    x = replace(oc.Value.of("float32", [1]), shape_signature=(-1,))
    skips_tail = backend_of("NEG", lambda x: np.concatenate([-x[:4], x[4:]]))
    samples = [[np.ones(length, np.float32)] for length in (3, 6)]
    (op,) = (
        oc.diff(model_bytes([node_of("NEG", x)]), skips_tail, inputs=samples).backends["npu"].ops
    )
    assert (op.verdict, op.fault.shape, op.fault.channels) == ("wrong", [6], [4, 5])


def test_a_report_survives_pickle_and_json_and_follows_from_the_seed():
    reports = [oc.diff(CHAIN, [conv_backend(spoil=stuck_channel)], seed=7) for _ in range(2)]
    assert pickle.loads(pickle.dumps(reports[0])) == reports[1]
    written = json.loads(json.dumps(reports[0].to_json(), allow_nan=False))
    assert (written["format"], written["backends"]["npu"]["first_wrong"]) == (1, 1)
    assert {"index", "op", "verdict", "rule"} <= written["backends"]["npu"]["ops"][0].keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to compare"),
        ({"backends": "cpu_numpi"}, "cpu_numpy"),
        ({"backends": "cpu_numpy", "inputs": 0}, "at least one input"),
        ({"backends": "cpu_numpy", "inputs": [[np.zeros(3)]]}, "expected int8"),
        ({"backends": "cpu_numpy", "signature": "main"}, "no signature"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(oc.Error, match=message):
        oc.diff(CHAIN, **arguments)


def test_each_of_literts_kernel_sets_has_its_rule_named():
    needs("ai_edge_litert")
    report = oc.diff(CHAIN, ["litert", "litert:optimized", "litert:reference"])
    assert {name: set(found.rules) for name, found in report.backends.items()} == {
        "litert": {"float32, ties to even"},
        "litert:optimized": {"double-up"},
        "litert:reference": set(),
    }
