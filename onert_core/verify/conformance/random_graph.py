"""Build a random graph node by node, and run each new node on the reference."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.draw import Draw
from onert_core.dtypes import Array, Shape, code_range
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization
from onert_core.plugin import registry
from onert_core.spec.nodes import specialise
from onert_core.spec.op import require
from onert_core.util.errors import Decline
from onert_core.verify.calls import RecordedCall
from onert_core.verify.conformance.checker import Checker, RecordedCase
from onert_core.verify.op_cases import fits, scaled_node

_MOST_VALUES = 16384


def integers(numbers: Any) -> Value:
    """A constant of axes, sizes or offsets."""
    return Value.of("int32", np.shape(numbers), data=np.asarray(numbers))


class RandomGraph:
    """Every activation has the shape [batch, height, width, channels], and the same kind."""

    def __init__(self, dtype: str, draw: Draw, checker: Checker) -> None:
        self.draw, self.dtype = draw, dtype
        self.kind = "float32" if dtype == "hybrid" else dtype
        self.images: list[Value] = []
        self.calls: list[RecordedCall] = []
        self._checker = checker
        self._arrays: dict[Value, Array] = {}

    def feed(self, shape: Shape, like: Value | None = None) -> Value:
        """A new input of the graph."""
        drawn = self.constant(shape, like)
        assert drawn.data is not None
        return self._remember(replace(drawn, data=None), drawn.data)

    def constant(self, shape: Shape, like: Value | None = None) -> Value:
        """Values of about unit size, or quantized as `like` is."""
        real = self.draw.rng().uniform(-2, 2, shape)
        if self.kind == "float32":
            return Value.of(self.kind, shape, data=real)
        quantization = like.quantization if like else self._calibrated(real, self.kind)
        codes = self.draw.rng().integers(*code_range(self.kind), shape, endpoint=True)
        return Value.of(self.kind, shape, quantization, codes)

    def weights(self, x: Value, shape: Shape, axis: int = 0) -> tuple[Value, Value]:
        """Weights that keep activations about as large as they were, and a bias."""
        rng, channels = self.draw.rng(), shape[axis]
        reach = math.sqrt(3 * channels / math.prod(shape))
        offsets = rng.uniform(-1, 1, channels)
        if self.dtype == "float32":
            taps = Value.of("float32", shape, data=rng.uniform(-reach, reach, shape))
        elif self.dtype == "quint8":
            quantization = Quantization.of(reach / 127, self.draw.integer(120, 136))
            taps = Value.of("quint8", shape, quantization, rng.integers(0, 256, shape))
        else:
            spread = rng.uniform(0.5, 1.5, channels if axis or self.draw.boolean() else 1)
            quantization = Quantization.of(spread * reach / 127, 0, axis)
            taps = Value.of("qint8", shape, quantization, rng.integers(-127, 128, shape))
        if self.kind == "float32":
            return taps, Value.of("float32", [channels], data=offsets)
        unit = Quantization.of(x.scale * taps.scale, 0, 0)
        codes = offsets * code_range(self.kind)[1] * 32
        return taps, Value.of(
            "int64" if self.kind == "qint16" else "int32", [channels], unit, codes
        )

    def add(
        self,
        op: str,
        *inputs: Value | None,
        gives: str = "",
        like: Value | None = None,
        **options: Any,
    ) -> Value:
        """Add a node and return its first result, of the kind `gives` and quantized as `like` is.

        Raises `Decline` if the backend does not take it, and `ModelError` if it is not valid.
        """

        def fit(real: Array, kind: str) -> Quantization:
            return (like and like.quantization) or self._calibrated(real, kind)

        arrays = [value and self._arrays.get(value, value.data) for value in inputs]
        node = scaled_node(
            registry.find_spec(op)(**options), inputs, arrays, gives or self.kind, fit
        )
        node = specialise(node, node.inputs)
        require(all(0 < v.size <= _MOST_VALUES for v in node.outputs), "it is empty or too large")
        require(fits(node, self.draw.bounds), "it is too large for the backend")
        if not self._checker.takes(node):
            raise Decline(f"it declines {op}")
        call = self._checker.record(node, [*arrays, *[None] * (len(node.inputs) - len(arrays))])
        require(all(np.abs(r).max() < 2**20 for r in call.outputs), "its results grow too large")
        outputs = tuple(map(self._remember, node.outputs, call.outputs))
        node = replace(node, outputs=outputs, index=len(self.calls))
        self.calls.append(replace(call, node=node))
        return outputs[0]

    def finish(self, also_wanted: Sequence[Value]) -> RecordedCase:
        return RecordedCase.of(
            self.calls, {*RecordedCase.of(self.calls).graph.outputs, *also_wanted}
        )

    def _remember(self, value: Value, array: Array) -> Value:
        value = replace(value, index=len(self._arrays), name=f"t{len(self._arrays)}")
        self._arrays[value] = array
        if value.rank == 4 and value.kind == self.kind:
            self.images.append(value)
        return value

    def _calibrated(self, real: Array, kind: str) -> Quantization:
        """Choose a scale as a converter would: the codes cover nearly all the values."""
        low, high = code_range(kind)
        least, most = 0.9 * real.min(initial=-0.01), 0.9 * real.max(initial=0.01)
        if kind == "qint16":
            return Quantization.of(max(-least, most) / high)
        scale = (most - least) / (high - low)
        return Quantization.of(scale, low + round(-least / scale))
