"""`conform` on graphs with loops and branches."""

from dataclasses import replace

import onert_core as oc
from onert_cpu_llvm.compiler import LlvmCompiler


class SwapsBranches(LlvmCompiler):
    def compile(self, graph, hints):
        nodes = [replace(n, bodies=n.bodies[::-1]) if n.op == "IF" else n for n in graph.nodes]
        return super().compile(replace(graph, nodes=tuple(nodes)), hints)


def test_cpu_llvm_passes_and_a_backend_without_control_flow_is_not_said_to():
    assert oc.conform("cpu_llvm", "graphs:int32", cases=6).verdict == "identical"
    assert oc.conform("cpu_numpy", "graphs:int32", cases=6).verdict == "declined"


def test_a_compiler_that_swaps_branches_is_wrong_and_its_model_is_saved(tmp_path):
    backend = oc.Backend("swapper")
    backend.compiler = SwapsBranches()
    (result,) = oc.conform(backend, "graphs:int32", cases=8, repro=tmp_path).results
    assert result.verdict == "wrong"
    assert "IF" in {entry.op for entry in oc.Runner(f"{result.repro}/model.tflite").placement}


class DeclinesControlFlow(LlvmCompiler):
    def accept(self, node, hints):
        raise oc.Decline("not yet")


def test_a_compiler_that_declines_every_loop_and_branch_has_not_passed():
    backend = oc.Backend("unfinished")
    backend.compiler = DeclinesControlFlow()
    report = oc.conform(backend, "graphs:int32", cases=4)
    assert (report.verdict, report.passed) == ("declined", False)
