"""What the layers of real networks look like. A value is repeated to make it more likely.

The figures follow counts over 63 public vision, audio and text models, from MLPerf Tiny, TFLite
Micro, Arm's model zoo, MediaPipe and Coral among others. Each model counts once for each value that
it has. One-row layers are rare in those files but have kernels of their own, so they get more.
"""

from typing import NamedTuple

BATCHES = (1,)
SIDES = (2, 3, 4, 5, 6, 7, 7, 8, 8, 10, 12, 14, 16, 16, 24, 28, 32, 48, 56)
ROW_LENGTHS = (4, 6, 8, 8, 9, 10, 12, 13, 16, 16, 20, 24, 25, 32, 49, 64, 96, 128)
CHANNELS = (4, 4, 8, 8, 12, 16, 16, 20, 24, 32, 32, 40, 48, 64, 64, 72, 96, 128, 144, 192, 256, 384)
IMAGE_CHANNELS = (*CHANNELS, 1, 1, 2, 3, 3, 3)
"""The first layer of a network reads a picture or a spectrogram."""
DEPTHS = (8, 16, 20, 32, 48, 60, 64, 64, 80, 128, 128, 256, 257, 384, 560, 640, 1024, 1568, 4000)
UNITS = (1, 2, 4, 5, 8, 10, 10, 12, 16, 16, 32, 32, 64, 64, 128, 128, 257, 512, 640, 1001)
SCALE_EXPONENTS = (2, 3, 4, 4, 5, 5, 6, 6, 7, 8)
"""An 8-bit activation's scale is near 2 to the minus one of these."""


class Window(NamedTuple):
    """A family of sliding windows, with the values that each of its parameters may take."""

    heights: tuple[int, ...]
    widths: tuple[int, ...] = ()
    """By default the window is square."""
    strides: tuple[int, ...] = (1, 2)
    paddings: tuple[str, ...] = ("SAME", "VALID")
    dilations: tuple[int, ...] = (1,)
    image: str = "plane"
    """A `row` has the height 1, and a `column` the width 1."""


_TAPS = (2, 3, 3, 3, 4, 5, 5, 7, 8, 9)
_POINTWISE = Window((1,), strides=(1, 1, 1, 2))
_THREE = Window((3,), paddings=("SAME", "SAME", "VALID"))
_ROW = Window((1,), _TAPS, (1, 1, 2, 2, 3, 4), image="row")
_COLUMN = Window(_TAPS, (1,), (1, 1, 2, 3), dilations=(1, 1, 1, 3), image="column")
_OTHERS = (
    _ROW,
    _ROW._replace(strides=(1,), dilations=(1, 2, 4)),
    _COLUMN,
    Window((3, 2, 5), paddings=("SAME",), image="row"),  # a network has shrunk its image to this
    Window((5, 5, 7, 2, 4)),
    Window((3,), strides=(1,), dilations=(2, 2, 4)),
    Window((10, 1, 3), (4, 8, 3, 1)),
)

CONVOLUTIONS = (*[_POINTWISE] * 3, _POINTWISE._replace(image="row"), *[_THREE] * 3, _ROW, _ROW)
CONVOLUTIONS += _OTHERS
DEPTHWISE = (*[_THREE] * 6, Window((5,)), *_OTHERS)
TRANSPOSED = (Window((2, 3, 4), strides=(2,)), _THREE, Window((1, 2, 5)), _ROW, _COLUMN)
POOLS = (*[Window((2,), strides=(2, 2, 1))] * 2, _THREE, _THREE, Window((4, 5, 7)), _ROW, _COLUMN)
