from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from onert_core.config.select import Rule, Selector, parse_key
from onert_core.formats import read_model
from onert_core.runtime.executor import Executor
from support import command, composites, constant, fed, model_bytes, needs, node
from support.composites import composite, fused, gain_for, rms_norm, rms_norms

X = np.random.default_rng(0).normal(size=(3, 64)).astype(np.float32)
EXPECTED = rms_norm(-X.astype(np.float64), gain_for(64))


def backends_of(runner):
    return [(p.op, p.backend) for p in runner.placement]


def assert_right(runner):
    np.testing.assert_allclose(runner.run([X])[0], EXPECTED, rtol=1e-5)


@pytest.mark.parametrize(
    "key", ["odml.rms_norm", "odml.rms_norm:float32", "@1", "stablehlo_composite"]
)
def test_a_rule_gives_a_composite_whole_to_a_backend(key):
    runner = oc.Runner(rms_norms(), ["cpu_numpy"], {key: fused()})
    assert backends_of(runner) == [("NEG", "cpu_numpy"), ("odml.rms_norm", "fused")]
    assert_right(runner)


def test_a_backend_that_runs_the_ops_of_the_body_wins_if_it_is_listed_first():
    assert oc.Runner(rms_norms(), [fused(), "cpu_numpy"]).placement[1].backend == "fused"
    assert oc.Runner(rms_norms(), ["cpu_numpy", fused()]).placement[1].backend == "core"


def test_a_rule_for_an_op_of_the_body_keeps_the_composite_from_being_taken_whole():
    runner = oc.Runner(rms_norms(), [fused(), "cpu_numpy"], {"RSQRT": "cpu_numpy"})
    assert ("RSQRT", "cpu_numpy") in backends_of(runner)


def test_a_rule_for_one_composite_reaches_its_own_ops_in_a_shared_body():
    other = oc.Backend("other")
    other.kernel("MUL", "MEAN", "ADD", "RSQRT")(oc.kernel_for)
    placement = oc.Runner(rms_norms(2), ["cpu_numpy"], {"@2": other}).placement
    inner = [(p.origin[:19], p.backend) for p in placement if p.origin]
    assert (
        inner == [("op 1 (odml.rms_norm", "cpu_numpy")] * 6 + [("op 2 (odml.rms_norm", "other")] * 6
    )


def test_a_rule_can_name_a_node():
    graph = read_model(rms_norms()).main
    graph = replace(graph, nodes=(graph.nodes[0], replace(graph.nodes[1], name="/block/Norm")))
    rule = Rule(parse_key("@name:/block/Norm"), (fused(),), "the test")
    executor = Executor(graph, Selector(["cpu_numpy"], [[rule]]), oc.Hints())
    assert executor.placements[1].backend == "fused"


def test_a_misspelt_composite_in_a_rule_is_refused():
    with pytest.raises(oc.ConfigError, match=r'odml\.rmsnorm.*Did you mean "odml\.rms_norm"'):
        oc.Runner(rms_norms(), select={"odml.rmsnorm": "cpu_numpy"})


def test_a_declined_composite_is_inlined_with_the_reason():
    picky = oc.Backend("picky")

    @picky.kernel("odml.rms_norm")
    def decline(node):
        raise oc.Decline(f"version {node.op_id.version} is too new")

    runner = oc.Runner(rms_norms(), [picky, "cpu_numpy"])
    assert runner.placement[1].reason == "inlined: picky declined: version 2 is too new"
    assert_right(runner)
    with pytest.raises(oc.Unsupported, match="version 2 is too new"):
        oc.Runner(rms_norms(), select={"odml.rms_norm": picky})


def test_an_error_in_an_inlined_op_names_the_composite():
    broken = oc.Backend("broken")
    broken.kernel("RSQRT")(lambda node: lambda x: 1 / 0)
    with pytest.raises(oc.BackendError, match=r"op 1 \(odml.rms_norm.* op 3 \(RSQRT"):
        oc.Runner(rms_norms(), [broken, "cpu_numpy"]).run([X])


def test_a_composite_is_not_taken_for_our_op_of_the_same_name():
    body = oc.Graph.cut([node("NEG", fed("float32", (2,)))])
    runner = oc.Runner(model_bytes([composite("ABS", body, fed("float32", (2,)))]), ["cpu_numpy"])
    assert runner.run([np.float32([1, -2])])[0].tolist() == [-1, 2]


class Chain:
    """A compiler that runs each node with cpu_numpy's kernel, or declines when compiling."""

    def __init__(self, claims, refusal=None):
        self._claims, self._refusal, self.compiled = claims, refusal, []

    def claims(self):
        return self._claims

    def accept(self, node, hints):
        pass

    def compile(self, graph, hints):
        if self._refusal:
            raise oc.Decline(self._refusal)
        self.compiled.append([node.op for node in graph.nodes])
        kernels = [(node, oc.kernel_for(node)) for node in graph.nodes]

        def run(*arrays):
            known = dict(zip(graph.inputs, arrays, strict=True))
            for step, kernel in kernels:
                known[step.outputs[0]] = kernel(*(known.get(v, v.data) for v in step.inputs))
            return [known[value] for value in graph.outputs]

        return run


def compiling(claims, refusal=None):
    backend = oc.Backend("npu")
    backend.compiler = Chain(claims, refusal)
    return backend


@pytest.mark.parametrize(
    ("claims", "ops"),
    [
        ({"*": ["*"], "odml.rms_norm": ["float32"]}, ["NEG", "odml.rms_norm"]),
        ({"*": ["*"]}, ["NEG", "MUL", "MEAN", "ADD", "RSQRT", "MUL", "MUL"]),
    ],
)
def test_a_compiler_gets_a_composite_only_if_it_claims_it_by_name(claims, ops):
    npu = compiling(claims)
    assert_right(oc.Runner(rms_norms(), [npu]))
    assert npu.compiler.compiled == [ops]


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("claimed", [["*"], ["NEG"], ["odml.rms_norm"], ["NEG", "odml.rms_norm"]])
def test_a_run_that_is_declined_when_compiling_goes_to_the_next_backend(claimed, check):
    npu = compiling({op: ["*"] for op in claimed}, "out of SRAM")
    runner = oc.Runner(rms_norms(), [npu, "cpu_numpy"], check=check)
    assert_right(runner)
    assert {p.backend for p in runner.placement} == {"core", "cpu_numpy"}
    assert any("npu declined: when compiling, out of SRAM" in p.reason for p in runner.placement)


def test_a_decline_when_compiling_is_reported_if_no_backend_is_left():
    with pytest.raises(oc.Unsupported, match="out of SRAM"):
        oc.Runner(rms_norms(), [compiling({"*": ["*"]}, "out of SRAM")])


def test_an_eager_call_that_is_declined_when_compiling_goes_to_the_next_backend():
    with oc.use([compiling({"*": ["*"]}, "out of SRAM"), "cpu_numpy"]):
        assert np.asarray(oc.ops.neg(np.float32([2]))).tolist() == [-2]


def test_check_judges_a_fused_kernel_against_the_body():
    assert_right(oc.Runner(rms_norms(), [fused(), "cpu_numpy"], check=True))
    wrong = fused(lambda x, gain, epsilon: rms_norm(x, gain, 0))
    with pytest.raises(oc.Mismatch, match=r"op 1 \(odml.rms_norm"):
        oc.Runner(rms_norms(), [wrong, "cpu_numpy"], check=True).run([X])


def test_litert_takes_a_composite_whole_in_its_worker(tmp_path):
    needs("ai_edge_litert")
    assert_right(oc.Runner(rms_norms(), ["cpu_numpy"], {"STABLEHLO_COMPOSITE": "litert"}))
    (tmp_path / "m.tflite").write_bytes(rms_norms())
    shown = command("explain", tmp_path / "m.tflite", "--select", "STABLEHLO_COMPOSITE=litert").out
    assert ["1", "odml.rms_norm", "float32", "litert"] in [
        r.split()[:4] for r in shown.splitlines()
    ]


def test_damaged_attributes_are_an_error_only_for_who_reads_them():
    made = composite(
        "odml.rms_norm", composites.rms_norm_body((2,)), fed("float32", (2,)), constant([1, 1])
    )
    model = model_bytes([replace(made, options=made.options.replace(composite_attributes=b"\xff"))])
    assert oc.Runner(model, ["cpu_numpy"]).placement[0].backend == "core"
    with pytest.raises(oc.ModelError, match="not a valid flexbuffer"):
        oc.Runner(model, [fused(), "cpu_numpy"])
