"""Plan a graph and generate its code. A start from the cache does not import this module."""

from onert_core import Compiled, Decline, Graph, Hints, Node
from onert_cpu_llvm import dense, elementwise, ops, recurrent  # noqa: F401  (they register lowerings)
from onert_cpu_llvm.loops.chain import Elementwise
from onert_cpu_llvm.lowering import LOWERINGS, Lowering
from onert_cpu_llvm.native.codegen import compile_routines
from onert_cpu_llvm.native.executable import load
from onert_cpu_llvm.native.library import shared_functions
from onert_cpu_llvm.native.weights import Keeper
from onert_cpu_llvm.plan.calls import CallPlan
from onert_cpu_llvm.plan.control import ControlFlow
from onert_cpu_llvm.plan.planner import plan
from onert_cpu_llvm.program import Program
from onert_cpu_llvm.target import Target


def claims() -> dict[str, list[str]]:
    return {op: list(by_dtype) for op, by_dtype in LOWERINGS.items()}


def accept(node: Node, hints: Hints) -> None:
    if not isinstance(_lowering(node), Elementwise) and hints.eager:
        raise Decline("an eager call would need a compile for each new shape")


def build(graph: Graph, target: Target, hints: Hints, keeper: Keeper | None = None) -> Program:
    planned = plan_graph(graph, target, hints, keeper)
    symbols, objects = compile_routines(planned.routines, planned.schedule.calls, target)
    calls = [call._replace(function=symbols[call.function]) for call in planned.schedule.calls]
    return Program(
        planned.schedule._replace(calls=calls), planned.constants, planned.weights, objects
    )


def load_eager(graph: Graph, target: Target, hints: Hints) -> Compiled:
    """Run a graph by functions that serve any shape. Its plan is not stored."""
    planned = plan_graph(graph, target, hints)
    functions = shared_functions(planned.routines, planned.schedule.calls, target)
    program = Program(planned.schedule, planned.constants, planned.weights, [])
    return load(program, functions, graph)


def plan_graph(
    graph: Graph, target: Target, hints: Hints, keeper: Keeper | None = None
) -> CallPlan:
    return plan(graph, _lowering, target, hints, (keeper or Keeper({})).keep)


def _lowering(node: Node) -> Lowering:
    if any(extent < 0 for value in node.outputs for extent in value.shape):
        raise Decline("the shape of its result depends on the input values")
    return (LOWERINGS[node.op][node.dtype] if node.op in LOWERINGS else ControlFlow)(node)
