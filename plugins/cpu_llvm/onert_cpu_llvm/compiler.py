"""The backend's compiler. It takes a program from the cache, or has `building` make it."""

import functools
import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from onert_core import Array, Compiled, Compiler, Decline, Graph, Hints, Node, import_lock
from onert_cpu_llvm.fingerprint import fingerprint
from onert_cpu_llvm.native import cache, stored
from onert_cpu_llvm.native.cores import usable_cores
from onert_cpu_llvm.native.executable import direct_call, load, profile
from onert_cpu_llvm.native.linker import link
from onert_cpu_llvm.native.records import MAX_THREADS
from onert_cpu_llvm.native.weights import Keeper
from onert_cpu_llvm.program import Program
from onert_cpu_llvm.target import host_identity, host_target

_import_lock = import_lock()


class LlvmCompiler(Compiler):
    def claims(self) -> Mapping[str, Collection[str]]:
        return _claims()

    def accept(self, node: Node, hints: Hints) -> None:
        if os.name != "posix":
            raise Decline("its generated code needs a POSIX system")
        _building().accept(node, hints)

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        hints = _effective(hints)
        if hints.eager:
            return _building().load_eager(graph, host_target(), hints)
        nodes, ends, constants = fingerprint(graph)
        key = repr((host_identity(), hints)) + nodes + ends
        program = stored.read(key, Keeper(constants))
        if program is None:
            keeper = Keeper(constants)
            program = _building().build(graph, host_target(), hints, keeper)
            stored.write(key, program, keeper)
        cache.cached(_accepted_key(nodes), bytes)
        return _load(program, graph)

    def has_compiled(self, nodes: Sequence[Node], hints: Hints) -> bool:
        described = fingerprint(Graph(tuple(nodes), (), ())).nodes
        return not hints.eager and cache.read(_accepted_key(described)) is not None

    def profile(
        self, compiled: Compiled, inputs: Sequence[Array]
    ) -> list[tuple[tuple[Node, ...], float]]:
        return profile(compiled, inputs)

    def direct_call(
        self,
        compiled: Compiled,
        state: dict[Any, Array],
        loads: Sequence[Any],
        stores: Sequence[Any],
    ) -> Callable[..., list[Array] | None] | None:
        return direct_call(compiled, state, loads, stores)

    def updates_in_place(self) -> bool:
        return True

    def takes_control_flow(self) -> bool:
        return True

    def peak_macs_per_second(self, dtype: str) -> float | None:
        """Measure how many multiply-accumulates one core does per second, for this dtype."""
        from onert_cpu_llvm.native.peak import peak_macs_per_second

        return peak_macs_per_second(host_target(), dtype)


def _effective(hints: Hints) -> Hints:
    """The hints as far as they change the code."""
    return replace(hints, threads=min(hints.threads, usable_cores(), MAX_THREADS), strict=False)


def _accepted_key(nodes: str) -> str:
    """The key of an empty file, which says that these nodes were all accepted."""
    return f"accepted {host_identity()} {nodes}"


def _load(program: Program, graph: Graph) -> Compiled:
    names = {call.function for call in program.schedule.calls}
    return load(program, link(program.objects, names), graph)


@functools.cache
def _claims() -> Mapping[str, Collection[str]]:
    return json.loads(cache.cached("claims", lambda: json.dumps(_building().claims()).encode()))


@functools.cache
def _building() -> Any:
    """The lowerings and LLVM take longer to import than a small model takes to start."""
    with _import_lock:
        from onert_cpu_llvm import building

    return building
