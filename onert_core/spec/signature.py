"""Type signatures, written like `"qi8 qi8|qi4 i32? -> qi8"`.

A token is a kind, with `f`, `i`, `u` and `c` short for float, int, uint and complex. `a|b` allows
either, `?` marks an operand that may be omitted, and `*` one that repeats to the end.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from onert_core.dtypes import KINDS, plain_kind

FLOATS = "f32 f16 f64"
SIGNED = "i32 i64 i16 i8"
UNSIGNED = "u8 u16 u32 u64"
INTEGERS = f"{SIGNED} {UNSIGNED}"
QUANTIZED = "qi8 qu8 qi16"
NUMBERS = f"{FLOATS} {INTEGERS} {QUANTIZED}"
EVERYTHING = f"{NUMBERS} bf16 c64 bool string"

_LONG = {"f": "float", "i": "int", "u": "uint", "c": "complex"}


def each(template: str, tokens: str) -> tuple[str, ...]:
    """Make one signature for each token, by putting the token in the place of `T`."""
    return tuple(template.replace("T", token) for token in tokens.split())


class Slot(NamedTuple):
    """The kinds that one operand may have."""

    kinds: tuple[str, ...]
    optional: bool
    repeats: bool

    def takes(self, kind: str | None, on_codes: bool = False) -> bool:
        if kind is None:
            return self.optional
        return kind in self.kinds or (on_codes and plain_kind(kind) in map(plain_kind, self.kinds))

    def __str__(self) -> str:
        return "|".join(self.kinds) + ("?" if self.optional else "") + ("*" if self.repeats else "")


class Signature(NamedTuple):
    inputs: tuple[Slot, ...]
    outputs: tuple[Slot, ...]

    def matches(
        self, inputs: Sequence[str | None], outputs: Sequence[str] | None, on_codes: bool = False
    ) -> bool:
        """Whether these kinds fit. With `on_codes`, quantized and plain integers are alike."""
        return _fits(self.inputs, inputs, on_codes) and (
            outputs is None or _fits(self.outputs, outputs, on_codes)
        )

    def alternatives(self, *positions: int) -> Iterator[list[str]]:
        """Yield input kinds that fit. Try every kind at `positions`, and the first elsewhere."""
        choices = (s.kinds if i in positions else s.kinds[:1] for i, s in enumerate(self.inputs))
        return map(list, product(*choices))

    def __str__(self) -> str:
        return f"{' '.join(map(str, self.inputs))} -> {' '.join(map(str, self.outputs))}".strip()


def stretched(slots: Sequence[Slot], count: int) -> Sequence[Slot]:
    """Return `slots`. If the last one repeats, repeat it to give `count` slots in all."""
    if slots and slots[-1].repeats:
        return [*slots[:-1], *[slots[-1]] * (count - len(slots) + 1)]
    return slots


@cache
def parse(text: str) -> Signature:
    inputs, _, outputs = text.partition("->")
    return Signature(tuple(map(_slot, inputs.split())), tuple(map(_slot, outputs.split())))


def _fits(slots: Sequence[Slot], kinds: Sequence[str | None], on_codes: bool) -> bool:
    slots = stretched(slots, len(kinds))
    padded = [*kinds, *[None] * (len(slots) - len(kinds))]
    return len(padded) == len(slots) and all(
        slot.takes(kind, on_codes) for slot, kind in zip(slots, padded, strict=True)
    )


@cache
def _slot(token: str) -> Slot:
    names = token.rstrip("?*").split("|")
    kinds = tuple(re.sub(r"[fiuc](?=\d)", lambda short: _LONG[short[0]], name) for name in names)
    if unknown := set(kinds) - set(KINDS):
        raise ValueError(f"unknown kind in a signature: {', '.join(sorted(unknown))}")
    return Slot(kinds, "?" in token, "*" in token)
