"""Find attention in a graph, and lower it as one routine that never stores all its scores.

The pattern is a product of floats, any elementwise ops, a softmax and a second product. Reshapes
of the batch axes may come before and after the elementwise ops and the softmax.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from onert_core import Graph, Value
from onert_cpu_llvm.buffer import Ref, round_up
from onert_cpu_llvm.loops.attention import Attend
from onert_cpu_llvm.loops.chain import ChainEpilogue, Elementwise, lower_epilogue
from onert_cpu_llvm.lowering import Lowering, Site
from onert_cpu_llvm.plan.needed_rows import RESHAPES
from onert_cpu_llvm.views import permute, transposed

_MOST_LANES = 16
_LEAST_FILL = 0.88  # with emptier vectors of queries, separate products are faster
_FEWEST_KEYS = 64  # with fewer, transposing the queries and the result costs more than fusing saves
_LONGEST_CHAIN = 8


class Attention(Lowering):
    """Its node is the second product, with the inputs of all the members.

    All attentions of a graph share `copies`, so that their mask is transposed only once.
    """

    def __init__(self, members: Sequence[Lowering], copies: dict[Hashable, Ref]) -> None:
        nodes = [member.node for member in members]
        inner = {node.outputs[0] for node in nodes}
        inputs = [value for node in nodes for value in node.inputs if value not in inner]
        super().__init__(replace(nodes[-1], inputs=tuple(inputs)))
        self.joined, self._copies = nodes, copies
        self._chain = [member for member in members if isinstance(member, Elementwise)]

    def lower(self, site: Site) -> None:
        first, *_, last = self.joined
        (scores,), (out,) = first.outputs, last.outputs
        queries = _matrices(site, first.inputs[0], first.options.adj_x, scores)
        keys = _matrices(site, first.inputs[1], not first.options.adj_y, scores)
        values = _matrices(site, last.inputs[1], last.options.adj_y, out)
        chain, operands = None, list[Ref]()
        if self._chain:
            reader = self.joined.index(self._chain[0].node)
            (start,) = self.joined[reader - 1].outputs
            chain, operands = lower_epilogue(site, start, self._chain, self._chain[-1].result)
            operands = [self._by_key(site, ref) for ref in operands]
            chain = ChainEpilogue.of(operands, chain.steps)
        by_query = _has_heads_inside(site.find(first.inputs[0]), first.options.adj_x, out)
        result = _new_by_query(site, out) if by_query else site.write(out)
        beta = next(node.options.beta for node in self.joined if node.op == "SOFTMAX")
        refs = [queries, keys, values, result, *operands]
        site.call(Attend.of([ref.buffer for ref in refs], chain, float(beta), site.target), *refs)
        if by_query:
            site.place(out, result)

    def _by_key(self, site: Site, operand: Ref) -> Ref:
        """An operand of the chain, with a row for each key."""
        # Memory may be updated in place, so the key names the values too.
        key = operand, *(value for value in self.node.inputs[2:-1] if value.data is None)
        if key not in self._copies:
            self._copies[key] = _with_unit_step(site, transposed(operand))
        return self._copies[key]


def join_attention(graph: Graph, lowerings: Sequence[Lowering], resized: bool) -> list[Lowering]:
    """Replace the members of each attention by one lowering, at the place of the last.

    With `resized`, short ones are joined too, because separate products need code for each length.
    """
    readers: dict[Value, set[Lowering | None]] = defaultdict(set)
    for lowering in lowerings:
        for value in lowering.node.inputs:
            readers[value].add(lowering)
    for value in graph.outputs:
        readers[value].add(None)

    def only_reader(lowering: Lowering) -> Lowering | None:
        found = readers[lowering.node.outputs[0]]
        return next(iter(found)) if len(found) == 1 else None

    replaced: dict[Lowering, Lowering | None] = {}
    copies: dict[Hashable, Ref] = {}
    for lowering in lowerings:
        suits = _is_product(lowering) and _is_long_enough(lowering.node.outputs[0], resized)
        members = _members(lowering, only_reader) if suits else []
        if members and not any(member in replaced for member in members):
            replaced |= dict.fromkeys(members) | {members[-1]: Attention(members, copies)}
    return [kept for lowering in lowerings if (kept := replaced.get(lowering, lowering))]


def _members(first: Lowering, only_reader: Callable[[Lowering], Lowering | None]) -> list[Lowering]:
    """The attention that begins with this product, or []."""
    members, (scores,) = [first], first.node.outputs

    def take(suits: Callable[[Lowering], bool], most: int = 1) -> bool:
        before = len(members)
        while len(members) - before < most and (reader := only_reader(members[-1])):
            if not suits(reader):
                break
            members.append(reader)
        return len(members) > before

    def keeps_scores(lowering: Lowering) -> bool:
        (out,) = lowering.node.outputs
        return (out.kind, out.size, out.shape[-2:]) == ("float32", scores.size, scores.shape[-2:])

    def is_reshape(lowering: Lowering) -> bool:
        return lowering.node.op in RESHAPES and keeps_scores(lowering)

    def is_elementwise(lowering: Lowering) -> bool:
        return (
            isinstance(lowering, Elementwise)
            and keeps_scores(lowering)
            and all(shape == value.shape for value, shape in lowering.operands)
        )

    def is_softmax(lowering: Lowering) -> bool:
        return lowering.node.op == "SOFTMAX" and 0 < lowering.node.options.beta < np.inf

    def is_second_product(lowering: Lowering) -> bool:
        node, (shares,) = lowering.node, members[-1].node.outputs
        return (
            _is_product(lowering)
            and node.inputs[1] is not shares
            and not node.options.adj_x
            and node.outputs[0].size // node.outputs[0].shape[-1] == shares.size // shares.shape[-1]
        )

    take(is_reshape, _LONGEST_CHAIN)
    take(is_elementwise, _LONGEST_CHAIN)
    take(is_reshape, _LONGEST_CHAIN)
    if not take(is_softmax):
        return []
    take(is_reshape, _LONGEST_CHAIN)
    return members if take(is_second_product) else []


def _is_product(lowering: Lowering) -> bool:
    node = lowering.node
    values = (*node.inputs, *node.outputs)
    return node.op == "BATCH_MATMUL" and all(v.kind == "float32" and v.size for v in values)


def _is_long_enough(scores: Value, resized: bool) -> bool:
    *_, queries, keys = scores.shape
    pays = keys >= _FEWEST_KEYS and queries >= _LEAST_FILL * round_up(queries, _MOST_LANES)
    return min(queries, keys) >= _MOST_LANES and (pays or resized)


def _has_heads_inside(queries: Ref, is_transposed: bool, out: Value) -> bool:
    """Whether the heads of each query lie side by side, as a projection leaves them."""
    strides = queries.buffer.strides
    return not is_transposed and min(len(strides), out.rank) > 2 and strides[-3] < strides[-2]


def _new_by_query(site: Site, out: Value) -> Ref:
    """A result whose heads lie side by side too. The transpose that follows then needs no copy."""
    *batch, heads, queries, channels = range(out.rank)
    order = (*batch, queries, heads, channels)
    return permute(site.temporary(out.dtype, [out.shape[axis] for axis in order]), order)


def _matrices(site: Site, value: Value, is_transposed: bool, product: Value) -> Ref:
    """An operand with the batch axes of its product."""
    ref = transposed(site.find(value)) if is_transposed else site.find(value)
    if _span(ref) > site.target.cache_bytes // 2 and not ref.buffer.is_packed:
        # Rows that lie far apart share few of the cache's sets, and would evict one another.
        source, ref = ref, site.temporary(np.float32, ref.buffer.shape)
        site.copy(source, ref)
    return ref.viewed(ref.buffer.broadcast((*product.shape[:-2], *ref.buffer.shape[-2:])))


def _span(ref: Ref) -> int:
    """The bytes from the start of one matrix to its end."""
    axes = zip(ref.buffer.shape[-2:], ref.buffer.strides[-2:], strict=True)
    return max(extent * abs(stride) for extent, stride in axes) * ref.buffer.itemsize


def _with_unit_step(site: Site, ref: Ref) -> Ref:
    """The tensor or a copy of it, with a last stride of 0 or 1. What it broadcasts stays so."""
    buffer = ref.buffer
    if buffer.strides[-1] in (0, 1):
        return ref
    shape = [n if stride else 1 for n, stride in zip(buffer.shape, buffer.strides, strict=True)]
    copy = site.temporary(buffer.dtype, shape)
    site.copy(ref.window([0] * len(shape), shape), copy)
    return copy.viewed(copy.buffer.broadcast(buffer.shape))
