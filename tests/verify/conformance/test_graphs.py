from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import read_model
from onert_core.testing import assert_conforms
from support.faulty import reference_results

OPS = ("ADD", "MUL", "RELU", "TANH", "PAD", "MAX_POOL_2D", "CONCATENATION", "SLICE", "RESHAPE")


class Interpreted:
    """A compiler whose every op is right. `after(graph, node, arrays)` may spoil a whole run."""

    def __init__(self, after):
        self.after = after

    def claims(self):
        return {op: ["float32", "qint8"] for op in OPS}

    def accept(self, node, hints):
        pass

    def compile(self, graph, hints):
        def run(*inputs):
            arrays = dict(zip(graph.inputs, inputs, strict=True))
            for node in graph.nodes:
                operands = [arrays.get(value, value.data) for value in node.inputs]
                arrays.update(zip(node.outputs, reference_results(node, operands), strict=True))
                self.after(graph, node, arrays)
            return [arrays[value].copy() for value in graph.outputs]

        return run


def backend_that(after):
    backend = oc.Backend("npu")
    backend.compiler = Interpreted(after)
    return backend


def frees_at_first_use(graph, node, arrays):
    for value in node.inputs:
        if value in arrays and value not in (*graph.inputs, *graph.outputs):
            arrays[value] = np.zeros_like(arrays[value])


def forgets_an_output_that_is_also_read(graph, node, arrays):
    read = Counter(value for other in graph.nodes for value in other.inputs)
    for value in graph.outputs if node is graph.nodes[-1] else ():
        arrays[value] = np.zeros_like(arrays[value]) if read[value] else arrays[value]


def drops_a_fused_activation(graph, node, arrays):
    (x, *_), (y,) = node.inputs, node.outputs
    if node.op == "TANH" and any(x in other.outputs for other in graph.nodes):
        arrays[y] = arrays[x]


def test_graphs_are_dealt_out_among_the_claimed_dtypes_and_a_right_compiler_passes():
    report = oc.conform(backend_that(lambda *_: None), cases=0, graphs=11)
    outcomes = [(result.label, result.cases, result.verdict) for result in report.results]
    assert outcomes == [("graphs:float32", 6, "identical"), ("graphs:qint8", 5, "identical")]


@pytest.mark.parametrize(
    "bug", [frees_at_first_use, forgets_an_output_that_is_also_read, drops_a_fused_activation]
)
def test_a_fault_of_fusion_or_memory_is_shrunk_to_a_few_ops(bug, tmp_path):
    backend = backend_that(bug)
    assert oc.conform(backend, "TANH:float32", cases=10).passed
    (result,) = oc.conform(backend, "graphs:float32", cases=20, repro=tmp_path).results
    assert result.verdict == "wrong"
    model = Path(result.repro, "model.tflite")
    assert len(read_model(model).main.nodes) <= 4
    with pytest.raises(AssertionError, match="as one run"):
        assert_conforms(model, model.with_name("inputs.npz"), backend)


def test_a_fault_of_fused_attention_is_found():
    class Transformer(Interpreted):
        def claims(self):
            ops = ("RESHAPE", "FULLY_CONNECTED", "BATCH_MATMUL", "MUL", "ADD", "SOFTMAX")
            return {op: ["float32"] for op in ops}

    def ignores_the_mask(graph, node, arrays):
        made_by = {other.outputs[0]: other for other in graph.nodes}
        masking = made_by.get(node.inputs[0]) if node.op == "SOFTMAX" else None
        if masking and masking.op == "ADD" and "BATCH_MATMUL" in {n.op for n in graph.nodes}:
            unmasked = arrays.get(masking.inputs[0], masking.inputs[0].data)
            arrays[node.outputs[0]] = reference_results(node, [unmasked])[0]

    backend = oc.Backend("npu")
    backend.compiler = Transformer(ignores_the_mask)
    (result,) = oc.conform(backend, "graphs:float32", cases=20).results
    assert result.verdict == "wrong" and "BATCH_MATMUL" in result.case
