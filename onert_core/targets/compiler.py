"""Run nodes on a target, behind the interface of a compiler."""

import itertools
import zlib
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node
from onert_core.plugin import registry
from onert_core.plugin.backend import ANY_DTYPE, Compiled, Compiler, Hints, Timings
from onert_core.spec.op import signatures_by_dtype
from onert_core.targets.memory_checks import CheckedCall, arrays_of
from onert_core.targets.messages import Hello, Placing, Setup
from onert_core.targets.target import Target
from onert_core.util.errors import Decline, Error, Misbehaved, Unsupported, blame
from onert_core.util.wording import suggestion

if TYPE_CHECKING:
    from onert_core.targets.backend import CBackend


class TargetCompiler(Compiler):
    def __init__(self, backend: "CBackend", target: Target) -> None:
        self.backend, self.target = backend, target

    def claims(self) -> Mapping[str, Collection[str]]:
        return _claims(self.target.known_hello(self.backend.timeout))

    def preview(self, nodes: Sequence[Node]) -> None:
        asked = [(node, self.alignment_of(node)) for node in nodes]
        self.target.ask_ahead(asked, self.backend.timeout)

    def accept(self, node: Node, hints: Hints) -> None:
        self.target.accept(node, self.alignment_of(node), self.backend.timeout)

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        return _GraphCall(graph, [_NodeCall(self, node, hints) for node in graph.nodes])

    def profile(self, compiled: Compiled, inputs: Sequence[Array]) -> Timings | None:
        rate = self.target.hello(self.backend.timeout).cycles_per_second
        if not rate or not isinstance(compiled, _GraphCall):
            return None
        compiled(*inputs)
        return [([call.node], call.cycles / rate) for call in compiled.calls]

    def build_id(self) -> str:
        if build := self.target.hello(self.backend.timeout).build:
            return f"{build:08x}"
        raise Unsupported("it does not identify its build. Set `build` in its oc_target.")

    def alignment_of(self, node: Node) -> int:
        return self.backend.declarations.for_node(node).alignment or 0


class _NodeCall:
    """Its first call is checked in every layout of memory. Later calls have only other junk."""

    def __init__(self, compiler: TargetCompiler, node: Node, hints: Hints) -> None:
        self.node, self.cycles = node, 0
        self.backend = compiler.backend
        self._target, self._strict = compiler.target, hints.strict
        self._alignment = compiler.alignment_of(node)
        self._numbers = itertools.count()

    def __call__(self, arrays: Sequence[Array | None]) -> list[Array]:
        inputs = [b"" if array is None else array.tobytes() for array in arrays]
        target, timeout, number = self._target, self.backend.timeout, next(self._numbers)
        with target.lock:
            description, answer = target.accept(self.node, self._alignment, timeout)
            run = partial(target.run, self.node, description, inputs, timeout)
            call = CheckedCall(self.node, inputs, answer.scratch_bytes, run)
            seed = zlib.crc32(description) + 37 * number
            has_pages = bool(target.hello(timeout).page_bytes)
            try:
                if not target.settings.memory_checks:
                    reply = call.once(Setup.seeded(Placing.ALIGNED, seed))
                elif not number or (self._strict and has_pages):
                    reply = call.thoroughly(seed, has_pages)
                else:
                    reply = call.once(Setup.seeded(Placing.MISALIGNED, seed))
            except Misbehaved as error:
                raise target.with_log(error) from None
        self.cycles = reply.cycles
        return arrays_of(reply, self.node)


class _GraphCall:
    """The nodes of a graph, one request after another. Tensors are kept on the host."""

    def __init__(self, graph: Graph, calls: Sequence[_NodeCall]) -> None:
        self._graph, self.calls = graph, calls
        self._last_use = {value: call for call in calls for value in call.node.inputs}

    def __call__(self, *inputs: Array) -> list[Array]:
        arrays = dict(zip(self._graph.inputs, inputs, strict=True))
        for call in self.calls:
            node = call.node
            try:
                results = call([value and arrays.get(value, value.data) for value in node.inputs])
            except Decline:
                raise
            except Error as error:
                raise blame(error, str(node), call.backend.name) from None
            arrays.update(zip(node.outputs, results, strict=True))
            for value in node.inputs:
                if self._last_use[value] is call and value not in self._graph.outputs:
                    arrays.pop(value, None)
        return [arrays[value] for value in self._graph.outputs]


@cache
def _claims(hello: Hello) -> Mapping[str, Collection[str]]:
    """A misspelt entry is an error. Otherwise its kernel would never be tested."""
    specs, claims = registry.all_specs(), dict[str, set[str]]()
    for op, dtype in hello.claims:
        if op not in specs:
            raise Unsupported(f'oc_kernels names the op "{op}". {suggestion(op, specs)}')
        valid = signatures_by_dtype(specs[op])
        if dtype != ANY_DTYPE and dtype not in valid:
            raise Unsupported(
                f'oc_kernels gives {op} the dtype "{dtype}". {suggestion(dtype, valid)}'
            )
        claims.setdefault(op, set()).add(dtype)
    return claims
