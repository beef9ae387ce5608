"""Small ONNX models, written in ONNX's own text syntax, and ONNX Runtime as their oracle."""

import warnings
from functools import cache

import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.case.node import collect_testcases

import onert_core as oc

BRANCH = """g(float[N] x, bool flag) => (float[N] y) <float[1] k = {3}> {
    doubled = Add(x, x)
    y = If(flag) <
        then_branch = a() => (float[N] p) { p = Mul(doubled, k) },
        else_branch = b() => (float[N] q) { q = Sub(x, k) }>
}"""
LOOP = """g(float[2] x, int64 trips, float limit) => (float[2] last, float[T, 2] all) {
    start = Constant<value = bool {1}>()
    last, all = Loop(trips, start, x) <body = b(int64 i, bool c, float[2] v)
                                            => (bool more, float[2] next, float[2] seen) {
        next = Add(v, x)
        peak = ReduceMax<keepdims = 0>(next)
        more = Less(peak, limit)
        count = Cast<to = 1>(i)
        seen = Mul(v, count)
    }>
}"""
SCAN = """g(float[2] start, float[2, T] x) => (float[2] total, float[2, T] sums) {
    total, sums = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [1],
        scan_input_directions = [1], scan_output_axes = [-1],
        body = b(float[2] s, float[2] e) => (float[2] next, float[2] seen) {
            next = Add(s, e)
            seen = Mul(next, start)
        }>
}"""
FUNCTIONS = """g(float[N] x) => (float[N] y) { a = local.Twice<slope = 0.5>(x)  y = local.Leak(a) }
<domain: "local", opset_import: ["" : 21, "local" : 1]>
Twice<slope>(x) => (y) { a = local.Leak<alpha : float = @slope>(x)  y = Add(a, x) }
<domain: "local", opset_import: ["" : 21]>
Leak<alpha : float = 0.25>(x, top) => (y) {
    a = LeakyRelu<alpha : float = @alpha>(x)
    y = Clip(a, , top)
}"""


def parse(text, opset=21):
    imports = f'"" : {opset}, "local" : 1'
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> {text}")


def runner(model, *arguments, **settings):
    proto = parse(model) if isinstance(model, str) else model
    return oc.Runner(proto.SerializeToString(), *arguments, **settings)


def onnx_runtime(model, arrays):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [given.name for given in session.get_inputs()]
    return session.run(None, dict(zip(names, arrays, strict=True)))


def assert_same(results, expected, rtol=1e-4, atol=1e-5):
    for ours, theirs in zip(results, expected, strict=True):
        if theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol, atol, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_agrees(model, *samples, backends="cpu_numpy"):
    proto = parse(model) if isinstance(model, str) else model
    opened = runner(proto, backends)
    for arrays in samples:
        assert_same(opened.run(arrays), onnx_runtime(proto, arrays))


@cache
def node_tests():
    """ONNX's own node tests whose inputs and outputs are tensors of NumPy's plain types."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = collect_testcases(None)
    plain = {*range(1, 8), *range(9, 14)}

    def is_plain(graph):
        types = {end.type.tensor_type.elem_type for end in (*graph.input, *graph.output)}
        return types <= plain and not any(node.domain for node in graph.node)

    return [test for test in tests if is_plain(test.model.graph)]
