"""Convolutions. Images have their channels last. An odd SAME padding is larger at the end."""

import struct
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from onert_core.draw import Draw, usual
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Activation, Example, Padding, TensorType, known, require
from onert_core.specs import builtin
from onert_core.specs.weighted import WeightedSum
from onert_core.specs.weighted_cases import draw_bias_type, draw_operands
from onert_core.specs.windows import Sliding, require_image, window_counts


class _Convolution(WeightedSum):
    padding: Padding = "SAME"
    stride_w: int = 1
    stride_h: int = 1

    image_rank: ClassVar[int] = 4
    is_transposed: ClassVar[bool] = False

    @property
    def strides(self) -> Shape:
        return self.stride_h, self.stride_w

    @property
    def dilations(self) -> Shape:
        return 1, 1

    def window(self, weights: Value) -> Shape:
        return weights.shape[1:3]

    def case_facts(self, node: Node) -> dict[str, Any]:
        x, weights = node.inputs[self.dtype_operand], node.inputs[self.weights_operand]
        image = node.outputs[0] if self.is_transposed else x
        geometry = image.shape[1:-1], self.window(weights), self.strides, self.dilations
        sliding = Sliding(x.shape[0], self.padding, *geometry)
        return sliding.facts | super().case_facts(node) | {"in_channels": x.shape[-1]}

    def _check_ranks(self, x: Value, weights: Value) -> None:
        require_image(x, self.image_rank)
        require(weights.rank == x.rank, f"the weights are {weights!r}, but must have rank {x.rank}")
        require(weights.size, f"the weights {weights!r} are empty")
        require(x.shape[-1], f"the input {x!r} has no channels")

    def _check_channels(self, x: Value, weights: Value, axis: int) -> None:
        require(
            x.shape[-1] == weights.shape[axis],
            f"the input has {x.shape[-1]} channels, but the weights {weights!r} "
            f"take {weights.shape[axis]}",
        )

    def _slide(self, image: Sequence[int], weights: Value) -> Shape:
        window = self.window(weights)
        return window_counts(self.padding, image[1:-1], window, self.strides, self.dilations)

    def _result(self, x: Value, weights: Value) -> list[Shape]:
        channels = weights.shape[self.channel_axis(weights)]
        return [(x.shape[0], *self._slide(x.shape, weights), channels)]

    def _transposed_result(self, output_shape: Value, x: Value, weights: Value) -> list[Shape]:
        require(
            output_shape.shape == (x.rank,),
            f"output_shape is {output_shape!r}, but must hold {x.rank} values",
        )
        shape = known(output_shape).tolist()
        batch, channels = x.shape[0], weights.shape[self.channel_axis(weights)]
        require(
            (shape[0], shape[-1]) == (batch, channels) and min(shape[1:]) > 0,
            f"output_shape is {shape}, but must have a batch of {batch}, "
            f"positive sizes and {channels} channels",
        )
        extents = self._slide(shape, weights)
        require(
            extents == x.shape[1:-1],
            f"output_shape {shape} needs an input of size {list(extents)}, not {x!r}",
        )
        return [tuple(shape)]


class DilatedConvolution(_Convolution):
    fused_activation_function: Activation = "NONE"
    dilation_w_factor: int = 1
    dilation_h_factor: int = 1

    @property
    def dilations(self) -> Shape:
        return self.dilation_h_factor, self.dilation_w_factor


@builtin("CONV_2D")
class Conv2D(DilatedConvolution):
    """Slide weights of shape [out channels, height, width, in channels] over an image.

    If the image has a multiple of the weights' input channels, both sets of channels are split
    into that many groups, which are convolved separately.
    """

    quantized_bias_type: TensorType = "FLOAT32"

    signatures = (
        "f32 f32 f32? -> f32",
        "qi8 qi8|qi4 i32? -> qi8",
        "qu8 qu8 i32? -> qu8",
        "qi16 qi8|qi4 i64|i32? -> qi16",
        "f32 qi8|qi4|qu8 f32? -> f32",
    )
    default_cases = 450

    def infer(self, x: Value, weights: Value, bias: Value | None = None) -> list[Shape]:
        self._check_ranks(x, weights)
        groups, spare = divmod(x.shape[3], weights.shape[3])
        if spare:
            self._check_channels(x, weights, 3)
        require(
            weights.shape[0] % groups == 0,
            f"the input's {x.shape[3]} channels make {groups} groups for the weights {weights!r}, "
            f"but {weights.shape[0]} output channels do not split into that many",
        )
        return self._result(x, weights)

    def case_facts(self, node: Node) -> dict[str, Any]:
        x, weights, _ = node.inputs
        return super().case_facts(node) | {"grouped": x.shape[3] != weights.shape[3]}

    @classmethod
    def example(cls, draw: Draw, x: str, weights: str, bias: str | None) -> Example:
        sliding = Sliding.drawn(draw, usual.CONVOLUTIONS)
        groups = draw.choice((2, 3, 4, 8)) if draw.rarely() else 1
        depth = draw.length((257 if max(sliding.window) == 1 else 65) // groups)
        units = groups * draw.length(65 // groups**2, (*usual.CHANNELS, 1, 2, 6, 10))
        options = cls(
            fused_activation_function=draw.activation(),
            quantized_bias_type=draw_bias_type(draw, x, bias),
            **sliding.options,
        )
        shapes = (sliding.batch, *sliding.extents, groups * depth), (units, *sliding.window, depth)
        return options, draw_operands(draw, (x, weights, bias), *shapes)


@builtin("DEPTHWISE_CONV_2D")
class DepthwiseConv2D(DilatedConvolution):
    """Convolve each channel separately, with weights of shape [1, height, width, out channels].

    Output channel c reads input channel c // multiplier. The multiplier is derived from the shapes,
    because some files have a wrong `depth_multiplier`.
    """

    depth_multiplier: int = 1

    signatures = (
        "f32 f32 f32? -> f32",
        "qi8 qi8|qi4 i32? -> qi8",
        "qu8 qu8 i32? -> qu8",
        "qi16 qi8 i64? -> qi16",
        "f32 qi8 f32? -> f32",
    )

    def channel_axis(self, weights: Value) -> int:
        return 3

    def infer(self, x: Value, weights: Value, bias: Value | None = None) -> list[Shape]:
        self._check_ranks(x, weights)
        require(weights.shape[0] == 1, f"the weights are {weights!r}, but axis 0 must be 1 long")
        require(
            weights.shape[3] % x.shape[3] == 0,
            f"the weights have {weights.shape[3]} channels, "
            f"which is not a multiple of the input's {x.shape[3]}",
        )
        return self._result(x, weights)

    def case_facts(self, node: Node) -> dict[str, Any]:
        x, weights, _ = node.inputs
        return super().case_facts(node) | {"channel_multiplier": weights.shape[3] // x.shape[3]}

    @classmethod
    def example(cls, draw: Draw, x: str, weights: str, bias: str | None) -> Example:
        sliding = Sliding.drawn(draw, usual.DEPTHWISE)
        multiplier = draw.length((1, 1, 1, 1, 2, 3, 4, 8), (*[1] * 12, 2, 4, 8), 1040)
        depth = draw.length(
            65 // multiplier, usual.CHANNELS if multiplier == 1 else (1, 1, 3, 4, 8)
        )
        options = cls(
            fused_activation_function=draw.activation(),
            depth_multiplier=multiplier,
            **sliding.options,
        )
        shapes = (sliding.batch, *sliding.extents, depth), (1, *sliding.window, depth * multiplier)
        return options, draw_operands(draw, (x, weights, bias), *shapes, 3)


@builtin("TRANSPOSE_CONV")
class TransposeConv(_Convolution):
    """The transpose of CONV_2D: each input pixel adds to a window of an `output_shape` image.

    The weights have the shape [out channels, height, width, in channels].
    """

    fused_activation_function: Activation = "NONE"
    quantized_bias_type: TensorType = "FLOAT32"

    signatures = (
        "i32 f32 f32 f32? -> f32",
        "i32 qi8 qi8 i32? -> qi8",
        "i32 qu8 qu8 i32? -> qu8",
        "i32 qi8 qi16 i64|i32? -> qi16",
        "i32 qi8 f32 f32? -> f32",
    )
    dtype_operand = 2
    bias_operand = 3
    is_transposed = True
    default_cases = 400

    def infer(
        self, output_shape: Value, weights: Value, x: Value, bias: Value | None = None
    ) -> list[Shape]:
        self._check_ranks(x, weights)
        self._check_channels(x, weights, 3)
        return self._transposed_result(output_shape, x, weights)

    @classmethod
    def example(
        cls, draw: Draw, output_shape: str, weights: str, x: str, bias: str | None
    ) -> Example:
        sliding = Sliding.drawn(draw, usual.TRANSPOSED, dilated=False)
        depth, units = draw.length(33), draw.length(33)
        options = cls(
            fused_activation_function=draw.activation(),
            quantized_bias_type=draw_bias_type(draw, x, bias),
            **sliding.options,
        )
        shapes = (sliding.batch, *sliding.counts, depth), (units, *sliding.window, depth)
        image, taps, offsets = draw_operands(draw, (x, weights, bias), *shapes)
        shape = draw.parameter([sliding.batch, *sliding.extents, units])
        return options, [shape, taps, image, offsets]


@builtin("Convolution2DTransposeBias")
class Convolution2DTransposeBias(_Convolution):
    """MediaPipe's TRANSPOSE_CONV, which computes its output shape from its input's."""

    signatures = ("f32 f32 f32 -> f32",)
    oracle = "PyTorch"
    is_transposed = True
    default_cases = 400

    # The options are a C struct: the padding, as numbered below, then the two strides.
    _STRUCT: ClassVar[struct.Struct] = struct.Struct("<3i")
    _PADDINGS: ClassVar[dict[int, Padding]] = {1: "SAME", 2: "VALID"}

    def infer(self, x: Value, weights: Value, bias: Value) -> list[Shape]:
        self._check_ranks(x, weights)
        self._check_channels(x, weights, 3)
        require(min(self.strides) > 0, f"the strides are {list(self.strides)}, not all positive")
        extents = [
            (n - 1) * stride
            + (taps if self.padding == "VALID" else min(taps, (n - 1) % stride + 1))
            for n, taps, stride in zip(x.shape[1:3], weights.shape[1:3], self.strides, strict=True)
        ]
        return [(x.shape[0], *extents, weights.shape[0])]

    @classmethod
    def example(cls, draw: Draw, x: str, weights: str, bias: str) -> Example:
        sliding = Sliding.drawn(draw, usual.TRANSPOSED, dilated=False)
        depth, units = draw.length(33), draw.length(33)
        shapes = (sliding.batch, *sliding.counts, depth), (units, *sliding.window, depth)
        return cls(**sliding.options), draw_operands(draw, (x, weights, bias), *shapes)

    @classmethod
    def from_custom(cls, raw: bytes) -> Self:
        size = cls._STRUCT.size
        require(len(raw) >= size, f"its options take {len(raw)} bytes, but need at least {size}")
        padding, stride_w, stride_h = cls._STRUCT.unpack_from(raw)
        require(padding in cls._PADDINGS, f"its padding is {padding}, not 1 (SAME) or 2 (VALID)")
        return cls(padding=cls._PADDINGS[padding], stride_w=stride_w, stride_h=stride_h)

    def to_custom(self) -> bytes:
        numbers = {name: number for number, name in self._PADDINGS.items()}
        return self._STRUCT.pack(numbers[self.padding], self.stride_w, self.stride_h)
