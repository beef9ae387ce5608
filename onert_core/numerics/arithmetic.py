"""What a backend's declarations say about one node."""

from typing import TYPE_CHECKING, NamedTuple

from onert_core.ir.float_format import FORMATS, FloatFormat
from onert_core.numerics.rules import RuleFunction

if TYPE_CHECKING:
    from onert_core.plugin.backend import Backend


class Arithmetic(NamedTuple):
    """The keywords of `Backend.declare`. With their defaults, the op's own contract holds."""

    precision: str = "float32"
    accumulate: str = "float32"
    algorithm: str = "direct"
    tile: int | None = None
    rule: str | RuleFunction | None = None
    max_error: float | None = None
    equals: "str | Backend | None" = None
    alignment: int | None = None

    @property
    def working(self) -> FloatFormat:
        """The format of float32 operands and results."""
        return FORMATS[self.precision]

    @property
    def accumulator(self) -> FloatFormat:
        return FORMATS[self.accumulate]

    @property
    def is_narrow(self) -> bool:
        """Whether any float is held in less than float32."""
        return (self.precision, self.accumulate) != ("float32", "float32")

    @property
    def widens(self) -> bool:
        """Whether it allows a range of results that the op's own contract does not."""
        return self.is_narrow or self.algorithm != "direct" or self.max_error is not None

    @property
    def is_exact(self) -> bool:
        """Whether it requires one result, bit for bit."""
        return self.rule is not None or self.equals is not None

    @property
    def is_standard(self) -> bool:
        """Whether results are judged by the op's own contract."""
        return not (self.widens or self.is_exact)


STANDARD = Arithmetic()
"""The arithmetic of a backend that declares nothing."""
