"""Identify graphs and arrays by their contents. Names, paths and times never count."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from xxhash import xxh3_128_hexdigest

from onert_core import Array, Graph, Quantization, Value


class Fingerprint(NamedTuple):
    """Everything about a graph that its code and its constants depend on."""

    nodes: str
    ends: str
    """Its inputs, outputs and state."""
    constants: dict[str, Array]
    """The graph's constants, by their digests."""


def digest_of(array: Array) -> str:
    """A 128-bit hash of the array's bytes. It is about as fast as reading them."""
    if array.dtype.hasobject:
        return xxh3_128_hexdigest(repr(array.tolist()).encode())
    return xxh3_128_hexdigest(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def fingerprint(graph: Graph) -> Fingerprint:
    describer = _Describer()
    nodes = repr((describer.nodes(graph), describer.values))
    count = len(describer.values)
    ends = repr((describer.ends(graph), describer.values[count:]))
    return Fingerprint(nodes, ends, describer.constants)


_digests: WeakKeyDictionary[Value | Quantization, str] = WeakKeyDictionary()
"""Values are immutable, so a model's weights are hashed once for all of its shapes."""


class _Describer:
    def __init__(self) -> None:
        self.values: list[object] = []
        self.constants: dict[str, Array] = {}
        self._numbers: dict[Value | None, int] = {None: -1}
        self._texts: dict[int, str] = {}

    def nodes(self, graph: Graph) -> object:
        number = self._number
        return [
            (
                self._texts.get(id(node.options))
                or self._texts.setdefault(id(node.options), repr(node.options)),
                node.version,
                [*map(number, node.inputs)],
                [*map(number, node.outputs)],
                [*map(number, node.intermediates)],
                [(self.nodes(body), self.ends(body)) for body in node.bodies],
            )
            for node in graph.nodes
        ]

    def ends(self, graph: Graph) -> object:
        number = self._number
        state = [(number(before), number(after)) for before, after in graph.state]
        return [*map(number, graph.inputs)], [*map(number, graph.outputs)], state

    def _number(self, value: Any) -> int:
        if (number := self._numbers.get(value)) is None:
            number = self._numbers[value] = len(self.values)
            scales = value.quantization and _scales(value.quantization)
            self.values.append((value.shape, value.kind, scales, self._contents(value)))
        return number

    def _contents(self, value: Value) -> str | None:
        if value.packed_data is not None:
            if value not in _digests:
                _digests[value] = f"packed {digest_of(value.packed_data)}"
            return _digests[value]
        if value.data is None:
            return None
        if value not in _digests:
            _digests[value] = digest_of(value.data)
        self.constants[_digests[value]] = value.data
        return _digests[value]


def _scales(quantization: Quantization) -> object:
    scale, zero_point = quantization.scale, quantization.zero_point
    if quantization.axis is None:
        return quantization.key
    if quantization not in _digests:
        distinct = zero_point if any(zero_point.strides) else zero_point.flat[:1]
        _digests[quantization] = digest_of(scale) + digest_of(distinct)
    return _digests[quantization], quantization.axis, quantization.block_size
