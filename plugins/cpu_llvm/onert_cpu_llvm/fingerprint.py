"""Identify graphs and arrays by their contents. Names, paths and times never count."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from xxhash import xxh3_128_hexdigest

from onert_core import Array, Graph, Quantization, Value


class Fingerprint(NamedTuple):
    description: str
    """Everything about a graph that its code and its constants depend on."""
    constants: dict[str, Array]
    """The graph's constants, by their digests."""


def digest_of(array: Array) -> str:
    """A 128-bit hash of the array's bytes. It is about as fast as reading them."""
    return xxh3_128_hexdigest(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def fingerprint(graph: Graph) -> Fingerprint:
    describer = _Describer()
    return Fingerprint(repr((describer.graph(graph), describer.values)), describer.constants)


_digests: WeakKeyDictionary[Value | Quantization, str] = WeakKeyDictionary()
"""Values are immutable, so a model's weights are hashed once for all of its shapes."""


class _Describer:
    def __init__(self) -> None:
        self.values: list[object] = []
        self.constants: dict[str, Array] = {}
        self._numbers: dict[Value | None, int] = {None: -1}
        self._options: dict[int, str] = {}

    def graph(self, graph: Graph) -> object:
        number = self._number
        nodes = [
            (
                self._options.get(id(node.options))
                or self._options.setdefault(id(node.options), repr(node.options)),
                node.version,
                [*map(number, node.inputs)],
                [*map(number, node.outputs)],
                [*map(number, node.intermediates)],
                [*map(self.graph, node.bodies)],
            )
            for node in graph.nodes
        ]
        state = [(number(before), number(after)) for before, after in graph.state]
        return [*map(number, graph.inputs)], nodes, [*map(number, graph.outputs)], state

    def _number(self, value: Any) -> int:
        if (number := self._numbers.get(value)) is None:
            number = self._numbers[value] = len(self.values)
            scales = value.quantization and _scales(value.quantization)
            self.values.append((value.shape, value.kind, scales, self._contents(value)))
        return number

    def _contents(self, value: Value) -> str | None:
        if value.data is None:
            return None
        if value not in _digests:
            _digests[value] = digest_of(value.data)
        self.constants[_digests[value]] = value.data
        return _digests[value]


def _scales(quantization: Quantization) -> object:
    scale, zero_point = quantization.scale, quantization.zero_point
    if quantization.axis is None:
        return scale, zero_point
    if quantization not in _digests:
        _digests[quantization] = digest_of(scale) + (
            digest_of(zero_point) if zero_point.any() else ""
        )
    return _digests[quantization], quantization.axis, quantization.block_size
