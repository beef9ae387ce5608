"""A default diff reaches the faults that one call on inputs of 0 and 1 would miss."""

import itertools

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import read_model
from onert_core.inputs import random_inputs
from support import constant, fed, model_bytes, node
from support.control_flow import accumulator, count_to

NEGATE = model_bytes([node("NEG", fed("float32", (9,)))])


def reuses_its_buffer(node):
    out = np.zeros(9, "f")
    return lambda x: np.negative(x, out)


def keeps_its_first_result(node):
    kept = {}
    return lambda x: kept.setdefault(0, -x).copy()


def wrong_on_call(number):
    def configure(node):
        calls = itertools.count(1)
        return lambda x: np.float32(next(calls) == number) - x

    return configure


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (reuses_its_buffer, "reuses an output buffer"),
        (keeps_its_first_result, "returned the first call's result"),
        (wrong_on_call(2), "on its second call, with other data"),
        (wrong_on_call(3), "two calls on the same inputs"),
    ],
)
def test_a_fault_of_a_later_call_fails_on_one_input(kernel, words):
    backend = oc.Backend("npu")
    backend.kernel("NEG")(kernel)
    report = oc.diff(NEGATE, [backend], inputs=[[np.arange(9, dtype="f")]])
    assert report.exit_status == 1
    assert words in report.summary


def test_tokens_cover_their_table():
    flat = node("RESHAPE", fed("int64", (1, 64)), constant([64], "int32"))
    narrow = node("CAST", *flat.outputs, out_data_type="INT32")
    lookup = node("GATHER", constant(np.arange(1000).reshape(500, 2)), *narrow.outputs)
    backend = oc.Backend("npu")
    backend.kernel("GATHER")(lambda node: lambda table, tokens: table[tokens % 256])
    assert oc.diff(model_bytes([flat, narrow, lookup]), [backend]).exit_status == 1


def test_an_index_that_is_computed_stays_in_its_table():
    shifted = node("ADD", fed("int32", (64,)), constant(497, "int32"))
    graph = oc.Graph.cut([shifted, node("GATHER", constant(np.arange(500)), *shifted.outputs)])
    assert random_inputs(graph.inputs, 0, graph)[0].max() <= 2


def dump_of_ends(content, error):
    model = read_model(content)
    inputs = random_inputs(model.main.inputs)
    outputs = [np.asarray(x) + x.dtype.type(error) for x in oc.Runner(model).run(inputs)]
    values = (*model.main.inputs, *model.main.outputs)
    dump = {str(v.index): array for v, array in zip(values, (*inputs, *outputs), strict=True)}
    return oc.diff(model, dump=dump).exit_status


@pytest.mark.parametrize(("error", "status"), [(0, 0), (5, 1)])
def test_a_dump_of_the_input_and_the_output_is_judged_through_a_loop(error, status):
    assert dump_of_ends(count_to(7), error) == status


@pytest.mark.parametrize(("error", "status"), [(0, 0), (5, 3)])
def test_a_dump_that_only_another_state_could_explain_does_not_pass(error, status):
    assert dump_of_ends(accumulator(), error) == status
