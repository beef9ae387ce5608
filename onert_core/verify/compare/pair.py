"""Two models whose tensors are matched, and the runs that mix their layers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Node, Value
from onert_core.util.errors import InputError
from onert_core.verify.compare.ends import pair_inputs, pair_outputs
from onert_core.verify.compare.matching import Match, Matcher
from onert_core.verify.compare.measures import relative_error
from onert_core.verify.compare.stepped import (
    SteppedModel,
    Tensors,
    from_real,
    to_real,
    variable_inputs,
)

PairInputs: TypeAlias = tuple[Sequence[Array], Sequence[Array]]
"""One sample, as A takes it and as B does."""


@dataclass(frozen=True, eq=False)
class LayerValues:
    """One matched result of one layer of B on one sample, as real numbers in B's layout."""

    node: Node
    value: Value
    original: Array
    """A's own value."""
    accumulated: Array
    """B's own value."""
    local: Array
    """What B's layer gives on A's values."""
    expected: Array
    """What A gives on those values, once they are rounded as B's layer receives them.

    The rounding of a tensor then counts against the layer that makes it, and not its readers.
    """


class ModelPair:
    def __init__(self, a: SteppedModel, b: SteppedModel, first: PairInputs) -> None:
        self.a, self.b = a, b
        self._latest = first, a.record(first[0]), b.record(first[1])
        _, of_a, of_b = self._latest
        self.outputs = [
            Match(a.graph.outputs[position], layout, "position")
            for position, layout in pair_outputs(a, of_a, b, of_b)
        ]
        """For each output of B, its counterpart."""
        inputs = [a.graph.inputs[position] for position in pair_inputs(a, b)]
        matcher = Matcher(a, of_a, b, of_b)
        matcher.walk(
            dict(zip(b.graph.inputs, inputs, strict=True)),
            dict(zip(b.graph.outputs, self.outputs, strict=True)),
        )
        self.matches, self.anchors = matcher.matches, matcher.anchors

    def record(self, sample: PairInputs) -> tuple[Tensors, Tensors]:
        """Every tensor of A, and of B. Only the latest sample's are kept."""
        if sample is not self._latest[0]:
            self._latest = sample, {}, {}
            self._latest = sample, self.a.record(sample[0]), self.b.record(sample[1])
        return self._latest[1:]

    def output_values(self, sample: PairInputs) -> list[tuple[Array, Array]]:
        """For each output, B's real values and A's."""
        of_a, of_b = self.record(sample)
        return [
            (to_real(value, of_b[value]), _in_b(match, of_a[match.value], of_b[value]))
            for value, match in zip(self.b.graph.outputs, self.outputs, strict=True)
        ]

    def layers(self, sample: PairInputs) -> Iterator[LayerValues]:
        """Run each layer of B on A's values."""
        of_a, of_b = self.record(sample)
        tensors = dict(of_b)
        for node in self.b.nodes:
            results = {} if node in self.b.stateful else self.b.run_node(node, tensors)
            tensors |= results
            given = {anchor: to_real(anchor, tensors[anchor]) for anchor in self.anchors[node]}
            is_rounded = any(v.encoding != self.matches[v].value.encoding for v in given)
            for value in filter(self.matches.__contains__, node.outputs):
                match, like = self.matches[value], of_b[value]
                original = _in_b(match, of_a[match.value], like)
                expected = self._by_a(value, given, sample) if is_rounded else original
                local = to_real(value, tensors[value])
                yield LayerValues(node, value, original, to_real(value, like), local, expected)
                tensors[value] = from_real(value, original)

    def outputs_of_a_with(
        self, value: Value, real: Array, sample: PairInputs, wanted: Sequence[Value]
    ) -> float:
        """The worst relative error in A's tensors `wanted`, when B's `value` is `real`."""
        of_a, _ = self.record(sample)
        moved = self.a.recompute(of_a, self._for_a({value: real}, of_a), wanted)
        return max(
            relative_error(to_real(end, array), to_real(end, of_a[end]))
            for end, array in zip(wanted, moved, strict=True)
        )

    def mixed_outputs(self, from_a: Collection[Node], sample: PairInputs) -> list[Array]:
        """B's real outputs, when A's layers take the place of the layers `from_a`."""
        _, of_b = self.record(sample)
        reals: Tensors = {}

        def real(value: Value) -> Array:
            return reals[value] if value in reals else to_real(value, of_b[value])

        for node in self.b.nodes:
            if node in self.b.stateful:
                continue
            if node in from_a:
                given = {anchor: real(anchor) for anchor in self.anchors[node]}
                reals |= {value: self._by_a(value, given, sample) for value in node.outputs}
            else:
                stored = {v: from_real(v, real(v)) for v in variable_inputs(node)}
                reals |= {v: to_real(v, a) for v, a in self.b.run_node(node, stored).items()}
        return [real(value) for value in self.b.graph.outputs]

    def counterparts(self, node: Node) -> list[Node]:
        """The nodes of A that do the work of this node of B."""
        starts = {self.matches[anchor].value for anchor in self.anchors[node]}
        ends = [self.matches[value].value for value in node.outputs if value in self.matches]
        return self.a.between(starts, ends)

    def _by_a(self, value: Value, given: Mapping[Value, Array], sample: PairInputs) -> Array:
        """What A computes for B's `value`, from these real values of B's tensors."""
        of_a, of_b = self.record(sample)
        match = self.matches[value]
        (result,) = self.a.recompute(of_a, self._for_a(given, of_a), [match.value])
        return _in_b(match, result, of_b[value])

    def _for_a(self, reals: Mapping[Value, Array], of_a: Tensors) -> Tensors:
        changed = {}
        for value, real in reals.items():
            theirs, layout = self.matches[value].value, self.matches[value].layout
            changed[theirs] = from_real(theirs, layout.to_a(real, of_a[theirs].shape))
        return changed


def _in_b(match: Match, array: Array, like: Array) -> Array:
    """A's array as real numbers, in the layout of B's array `like`."""
    if array.size != like.size:
        raise InputError(
            f"on one input, a tensor is {list(array.shape)} in the first model but "
            f"{list(like.shape)} in the second. Its size depends on the data, so the two cannot "
            "be compared. Leave that input out."
        )
    return np.asarray(match.layout.to_b(to_real(match.value, array), like.shape))
