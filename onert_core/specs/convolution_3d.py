"""Convolutions of volumes, which have their channels last."""

from onert_core.draw import Draw, usual
from onert_core.dtypes import Shape
from onert_core.ir.graph import Value
from onert_core.spec.op import Example
from onert_core.specs import builtin
from onert_core.specs.convolution import DilatedConvolution
from onert_core.specs.weighted_cases import draw_operands
from onert_core.specs.windows import Sliding


class _Convolution3D(DilatedConvolution):
    stride_d: int = 1
    dilation_d_factor: int = 1

    image_rank = 5
    default_cases = 200

    @property
    def strides(self) -> Shape:
        return self.stride_d, *super().strides

    @property
    def dilations(self) -> Shape:
        return self.dilation_d_factor, *super().dilations

    def window(self, weights: Value) -> Shape:
        return weights.shape[:3]


@builtin("CONV_3D")
class Conv3D(_Convolution3D):
    """Slide weights of shape [depth, height, width, in channels, out channels] over a volume."""

    signatures = ("f32 f32 f32? -> f32",)

    def channel_axis(self, weights: Value) -> int:
        return 4

    def infer(self, x: Value, weights: Value, bias: Value | None = None) -> list[Shape]:
        self._check_ranks(x, weights)
        self._check_channels(x, weights, 3)
        return self._result(x, weights)

    @classmethod
    def example(cls, draw: Draw, x: str, weights: str, bias: str | None) -> Example:
        sliding = Sliding.drawn(draw, usual.CONVOLUTIONS, 3)
        depth, units = draw.length(17, longest=1040), draw.length(17, longest=1040)
        options = cls(fused_activation_function=draw.activation(), **sliding.options)
        shapes = (sliding.batch, *sliding.extents, depth), (*sliding.window, depth, units)
        return options, draw_operands(draw, (x, weights, bias), *shapes, 4)


@builtin("CONV_3D_TRANSPOSE")
class Conv3DTranspose(_Convolution3D):
    """The transpose of CONV_3D: each input voxel adds to a window of an `output_shape` volume.

    The weights have the shape [depth, height, width, out channels, in channels].
    """

    signatures = ("i32 f32 f32 f32? -> f32",)
    dtype_operand = 2
    bias_operand = 3
    is_transposed = True

    def channel_axis(self, weights: Value) -> int:
        return 3

    def infer(
        self, output_shape: Value, weights: Value, x: Value, bias: Value | None = None
    ) -> list[Shape]:
        self._check_ranks(x, weights)
        self._check_channels(x, weights, 4)
        return self._transposed_result(output_shape, x, weights)

    @classmethod
    def example(
        cls, draw: Draw, output_shape: str, weights: str, x: str, bias: str | None
    ) -> Example:
        sliding = Sliding.drawn(draw, usual.TRANSPOSED, 3)
        depth, units = draw.length(17, longest=1040), draw.length(17, longest=1040)
        options = cls(fused_activation_function=draw.activation(), **sliding.options)
        shapes = (sliding.batch, *sliding.counts, depth), (*sliding.window, units, depth)
        volume, taps, offsets = draw_operands(draw, (x, weights, bias), *shapes, 3)
        shape = draw.parameter([sliding.batch, *sliding.extents, units])
        return options, [shape, taps, volume, offsets]
