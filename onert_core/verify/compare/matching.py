"""Find the tensor of model A that each tensor of model B stands for.

B is walked in order, with A's values in place of each tensor that has been matched. So an error in
one layer never keeps the later layers from matching.
"""

from collections import ChainMap, Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from onert_core.accuracy import is_exact
from onert_core.dtypes import Array
from onert_core.ir.graph import Node, Value
from onert_core.verify.compare.layouts import Layout, best_layout
from onert_core.verify.compare.measures import is_numeric
from onert_core.verify.compare.stepped import (
    SteppedModel,
    Tensors,
    from_real,
    to_real,
    variable_inputs,
)

CONVERSIONS = ("QUANTIZE", "DEQUANTIZE", "ai.onnx.QuantizeLinear", "ai.onnx.DequantizeLinear")

_EQUAL, _CLOSE = 1e-5, 0.1
"""The relative errors up to which values alone make a match."""
_MOST_FUSED_OPS = 24
_MOST_OPS_AHEAD = 3
_FEWEST_WEIGHTS = 16


@dataclass(frozen=True)
class Match:
    value: Value
    """A's tensor."""
    layout: Layout
    by: str
    """`name`, `structure` or `value`, or `position` for the model's inputs and outputs."""


class Matcher:
    def __init__(self, a: SteppedModel, of_a: Tensors, b: SteppedModel, of_b: Tensors) -> None:
        self.matches: dict[Value, Match] = {}
        self.anchors: dict[Node, list[Value]] = {}
        """For each node of B, the nearest matched tensors from which its results are computed."""
        self._a, self._of_a, self._b, self._of_b = a, of_a, b, of_b
        self._tensors = dict(of_b)
        counts = Counter(value.name for value in a.producers)
        self._named = {v.name: v for v in a.producers if v.name and counts[v.name] == 1}

    def walk(self, inputs: Mapping[Value, Value], outputs: Mapping[Value, Match]) -> None:
        """Match all that can be, given the models' paired inputs and outputs."""
        for ours, theirs in inputs.items():
            if is_numeric(self._of_b[ours]):
                _, layout = self._distance(ours, self._of_b[ours], theirs)
                self._accept(ours, Match(theirs, layout, "position"))
        for node in self._b.nodes:
            self.anchors[node] = self._anchors_of(node)
            if node not in self._b.stateful:
                self._tensors |= self._b.run_node(node, self._tensors)
            for value in node.outputs:
                if match := outputs.get(value) or self._find(node, value):
                    self._accept(value, match)

    def _accept(self, value: Value, match: Match) -> None:
        self.matches[value] = match
        real = to_real(match.value, self._of_a[match.value])
        self._tensors[value] = from_real(value, match.layout.to_b(real, self._of_b[value].shape))

    def _anchors_of(self, node: Node) -> list[Value]:
        found: list[Value] = []
        for value in variable_inputs(node):
            if value in self.matches:
                found.append(value)
            elif value in self._b.producers:
                found += self.anchors[self._b.producers[value]]
        # A long unmatched stretch keeps only its latest anchors, so that the cost stays linear.
        return list(dict.fromkeys(found))[-max(_MOST_FUSED_OPS, len(node.inputs)) :]

    def _find(self, node: Node, value: Value) -> Match | None:
        anchors = [self.matches[anchor] for anchor in self.anchors[node]]
        if node.op in CONVERSIONS and node.inputs[0] in self.matches:
            source = self.matches[node.inputs[0]]
            return Match(source.value, source.layout, "structure")
        starts = dict.fromkeys(match.value for match in anchors)
        named = self._named.get(value.name)
        if named and self._is_comparable(value, named):
            error, layout = self._distance(value, self._tensors[value], named)
            if error <= _CLOSE / 2:
                return Match(named, layout, "name")
        distances = {
            other: self._distance(value, self._tensors[value], other)
            for other in (*filter(None, [named]), *starts, *self._computable_from(starts))
            if self._is_comparable(value, other)
        }
        # A tensor that B has already given can only come again in another layout.
        distances = {k: d for k, d in distances.items() if k not in starts or d[0] <= _EQUAL}
        if not distances:
            return None
        best = min(distances, key=lambda other: distances[other][0])
        if named in distances and distances[named][0] <= 3 * distances[best][0] + _EQUAL:
            return Match(named, distances[named][1], "name")
        twins = [other for other in distances if self._is_twin(node, other, starts)]
        # A tensor and its transpose are equally near, so the same op decides between them.
        as_near = [o for o in twins if distances[o][0] <= 1.5 * distances[best][0] + _EQUAL]
        best = min(as_near, key=lambda other: distances[other][0], default=best)
        error, layout = distances[best]
        if error > _EQUAL and self._comes_nearer_later(value, best, error):
            return None
        if error <= _CLOSE:
            return Match(best, layout, "structure" if best in twins else "value")
        # B's op may have taken in the ops that follow its twin, such as a bias and an activation.
        fused = [o for o in distances if o in twins or self._follows_only(o, twins)]
        if twin := min(fused, key=lambda other: distances[other][0], default=None):
            return Match(twin, distances[twin][1], "structure")
        return None

    def _computable_from(self, starts: Collection[Value]) -> Iterator[Value]:
        """The tensors that A computes from `starts` within a few ops, the nearest first."""
        known, pending, done = set(starts), list(starts), set()
        for value in pending:
            for node in self._a.readers.get(value, ()):
                # Integers, such as computed shapes, may have no counterpart in B.
                ready = all(v in known or is_exact(v) for v in variable_inputs(node))
                if ready and node not in done:
                    done.add(node)
                    known.update(node.outputs)
                    yield from node.outputs
                    if len(done) < _MOST_FUSED_OPS:
                        pending += node.outputs

    def _is_comparable(self, ours: Value, theirs: Value) -> bool:
        got, expected = self._tensors[ours], self._of_a[theirs]
        same_size = got.size == expected.size == self._of_b[ours].size > 0
        numeric = is_numeric(to_real(ours, got)) and is_numeric(to_real(theirs, expected))
        return same_size and numeric and is_exact(ours) == is_exact(theirs)

    def _distance(self, ours: Value, array: Array, theirs: Value) -> tuple[float, Layout]:
        return best_layout(to_real(ours, array), to_real(theirs, self._of_a[theirs]))

    def _is_twin(self, node: Node, other: Value, starts: Collection[Value]) -> bool:
        """Whether A computes `other` by the same op, or from as many weights, on the same data."""
        twin = self._a.producers.get(other)
        if twin is None or other in starts:
            return False
        weights = [{v.size for v in weights_of(n)} for n in (node, twin)]
        before = self._a.between(starts, variable_inputs(twin))
        if any(map(weights_of, before)) or any(earlier.op == twin.op for earlier in before):
            return False
        return twin.op == node.op or (bool(weights[0]) and max(weights[0]) in weights[1])

    def _follows_only(self, value: Value, twins: Collection[Value]) -> bool:
        """Whether `value` comes from a twin through a few ops with no other reader or operand."""
        for _ in range(_MOST_OPS_AHEAD):
            node = self._a.producers.get(value)
            sources = variable_inputs(node) if node else []
            if len(sources) != 1 or len(self._a.readers[sources[0]]) != 1:
                return False
            if sources[0] in twins:
                return True
            value = sources[0]
        return False

    def _comes_nearer_later(self, value: Value, theirs: Value, error: float) -> bool:
        """Whether B splits A's op, so that one of its next ops gives the real counterpart."""
        tensors = ChainMap({}, self._tensors)
        for _ in range(_MOST_OPS_AHEAD):
            readers = self._b.readers.get(value, [])
            if len(readers) != 1 or len(readers[0].outputs) != 1 or readers[0] in self._b.stateful:
                return False
            (value,) = readers[0].outputs
            if not self._is_comparable(value, theirs):
                return False
            tensors |= self._b.run_node(readers[0], tensors)
            if self._distance(value, tensors[value], theirs)[0] < error / 2:
                return True
        return False


def weights_of(node: Node) -> list[Value]:
    """A node's sizeable constants, the largest first."""
    constants = (v for v in node.inputs if v and v.data is not None and v.size >= _FEWEST_WEIGHTS)
    return sorted(constants, key=lambda value: -value.size)
