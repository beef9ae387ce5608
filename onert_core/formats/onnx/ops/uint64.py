"""Arithmetic on uint64, which our ops lack, by arithmetic on the same bits as int64."""

from onert_core.formats.onnx.symbol import Symbol

_TOP_BIT = -(2**63)


def signed(x: Symbol) -> Symbol:
    return x.cast("int64")


def ordered(x: Symbol) -> Symbol:
    """int64 numbers in the same order as these bits have as uint64."""
    return signed(x) + _TOP_BIT


def halved(x: Symbol) -> Symbol:
    """The bits, moved right by one place, as an int64 that is never negative."""
    return ordered(x) // 2 + 2**62


def divide(a: Symbol, b: Symbol) -> tuple[Symbol, Symbol]:
    """The quotient and the remainder."""
    a, b = signed(a), signed(b)
    estimate = (b < 0).where(0, halved(a) // b * 2)  # It is right, or too small by one.
    quotient = estimate + (ordered(a - estimate * b) >= ordered(b)).cast("int64")
    return quotient.cast("uint64"), (a - quotient * b).cast("uint64")
