"""The backend's compiler. It accepts nodes, then plans, generates and loads code for them."""

import hashlib
import os
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from onert_core import Array, Compiled, Compiler, Decline, Graph, Hints, Node, Value
from onert_cpu_llvm import dense, elementwise, ops, recurrent  # noqa: F401  (they register lowerings)
from onert_cpu_llvm.loops.chain import Elementwise
from onert_cpu_llvm.lowering import LOWERINGS, Lowering
from onert_cpu_llvm.native import cache
from onert_cpu_llvm.native.codegen import compile_routines
from onert_cpu_llvm.native.cores import usable_cores
from onert_cpu_llvm.native.executable import load, profile
from onert_cpu_llvm.native.library import linked, shared_functions
from onert_cpu_llvm.native.peak import peak_macs_per_second
from onert_cpu_llvm.native.pool import MAX_THREADS
from onert_cpu_llvm.plan.planner import CallPlan, plan
from onert_cpu_llvm.program import Program
from onert_cpu_llvm.target import Target, host_target


class LlvmCompiler(Compiler):
    def claims(self) -> Mapping[str, Collection[str]]:
        return LOWERINGS

    def accept(self, node: Node, hints: Hints) -> None:
        if os.name != "posix":
            raise Decline("its generated code needs a POSIX system")
        if not isinstance(_lowering(node), Elementwise) and hints.eager:
            raise Decline("an eager call would need a compile for each new shape")

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        target, threads = host_target(), min(hints.threads, usable_cores(), MAX_THREADS)
        if hints.eager:
            planned = plan_graph(graph, target, Hints(threads, eager=True))
            functions = shared_functions(planned.routines, planned.schedule.calls, target)
            return load(planned.schedule, planned.constants, functions, graph)
        key = _fingerprint(graph) + repr((target, threads)).encode()
        program = cache.cached(key, lambda: build(graph, target, threads))
        functions = linked(program.objects, {call.function for call in program.schedule.calls})
        return load(program.schedule, program.constants, functions, graph)

    def profile(
        self, compiled: Compiled, inputs: Sequence[Array]
    ) -> list[tuple[tuple[Node, ...], float]]:
        return profile(compiled, inputs)

    def peak_macs_per_second(self, dtype: str) -> float | None:
        """Measure how many multiply-accumulates one core does per second, for this dtype."""
        return peak_macs_per_second(host_target(), dtype)


def build(graph: Graph, target: Target, threads: int) -> Program:
    planned = plan_graph(graph, target, Hints(threads))
    objects = compile_routines(planned.routines, planned.schedule.calls, target)
    return Program(planned.schedule, planned.constants, objects)


def plan_graph(graph: Graph, target: Target, hints: Hints) -> CallPlan:
    return plan(graph, [_lowering(node) for node in graph.nodes], target, hints)


def _lowering(node: Node) -> Lowering:
    if any(extent < 0 for value in node.outputs for extent in value.shape):
        raise Decline("the shape of its result depends on the input values")
    return LOWERINGS[node.op][node.dtype](node)


def _fingerprint(graph: Graph) -> bytes:
    """A hash of everything that a graph's code and constants depend on. Names are left out."""
    digest = hashlib.sha256()
    numbers: dict[Value | None, int] = {None: -1}

    def number(value: Value | None) -> int:
        if value and value not in numbers:
            numbers[value] = len(numbers)
            scales = value.quantization and value.quantization.key
            described = value.shape, value.dtype.str, value.bits, scales, value.data is None
            digest.update(repr(described).encode())
            if value.data is not None:
                digest.update(np.ascontiguousarray(value.data).reshape(-1).view(np.uint8).data)
        return numbers[value]

    digest.update(repr([*map(number, graph.inputs)]).encode())
    for node in graph.nodes:
        links = [[*map(number, part)] for part in (node.inputs, node.outputs, node.intermediates)]
        digest.update(repr((node.options, node.version, links)).encode())
    digest.update(repr([*map(number, graph.outputs)]).encode())
    return digest.digest()
