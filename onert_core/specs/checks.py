"""Checks on an operand's shape, scales and contents, with messages that name it."""

from collections.abc import Sequence
from typing import Any

from onert_core.dtypes import Shape
from onert_core.ir.graph import Value
from onert_core.spec.op import known, require
from onert_core.util.errors import ModelError


def require_single(value: Value, name: str) -> None:
    require(value.size == 1, f"{name} must hold one value, but is {value!r}")


def require_rank(value: Value, name: str, least: int) -> None:
    require(value.rank >= least, f"{name} must have rank {least} or more, but is {value!r}")


def require_shape(value: Value | None, name: str, *shapes: Sequence[int]) -> None:
    """Require that an operand, if it is there, has one of these shapes."""
    if value is not None and value.shape not in map(tuple, shapes):
        wanted = " or ".join(str(list(shape)) for shape in shapes)
        raise ModelError(f"{name} must be {wanted}, but is {value!r}.")


def ranked(value: Value, name: str, *axes: str) -> Shape:
    """Require that an operand has one axis for each name in `axes`, and return its shape."""
    require(value.rank == len(axes), f"{name} must be [{', '.join(axes)}], but is {value!r}")
    return value.shape


def require_32_bits(numbers: Sequence[int], name: str) -> None:
    """Require 32-bit numbers, so that a kernel's products of strides and sizes fit in 64 bits."""
    require(all(abs(n) < 2**31 for n in numbers), f"{name} {list(numbers)} must fit in 32 bits")


def require_per_tensor(value: Value) -> None:
    require(
        value.quantization is None or value.quantization.axis is None,
        f"{value!r} is quantized per channel, but must have one scale and one zero point",
    )


def require_same_scale(*values: Value | None) -> None:
    """Require one quantization for values whose codes are copied into the same tensor."""
    found = {value.quantization.key for value in values if value and value.quantization}
    require(
        len(found) <= 1,
        "its operands and result must share one scale and zero point; QUANTIZE them to one first",
    )


def known_number(value: Value, name: str) -> Any:
    require_single(value, name)
    return known(value).item()


def known_vector(value: Value, name: str, length: int | None = None) -> tuple[int, ...]:
    require(value.rank == 1, f"{name} must be a vector, but is {value!r}")
    if length is not None:
        require_shape(value, name, [length])
    return tuple(known(value).tolist())


def known_extents(value: Value, name: str, length: int | None = None) -> tuple[int, ...]:
    extents = known_vector(value, name, length)
    require(min(extents, default=0) >= 0, f"{name} may not be negative, but is {list(extents)}")
    return extents


def known_margins(value: Value, name: str, axes: int) -> list[list[int]]:
    """Read a constant [axes, 2] operand: the padding or crop before and after each axis."""
    require_shape(value, name, [axes, 2])
    margins = known(value)
    require((margins >= 0).all(), f"{name} may not be negative, but are {margins.tolist()}")
    return margins.tolist()
