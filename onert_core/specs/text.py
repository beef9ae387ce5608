"""Ops that turn text into features."""

from typing import Annotated, Literal

from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import UNKNOWN, Value
from onert_core.spec.op import Example, Op, require
from onert_core.spec.signature import each
from onert_core.specs import builtin
from onert_core.specs.checks import ranked, require_shape


@builtin("SKIP_GRAM")
class SkipGram(Op):
    """A sentence's n-grams of `ngram_size` words, with gaps of up to `max_skip_size` words.

    `include_all_ngrams` adds the shorter n-grams. Each comes after the longer ones that it starts.
    """

    ngram_size: int
    max_skip_size: int = 0
    include_all_ngrams: bool = False

    signatures = ("string -> string",)

    def infer(self, sentence: Value) -> list[Shape]:
        require(sentence.size > 0, f"the sentence is {sentence!r}, which holds no string")
        require(self.ngram_size > 0, f"ngram_size is {self.ngram_size}, but must be positive")
        require(self.max_skip_size >= 0, f"max_skip_size is {self.max_skip_size}, below 0")
        return [(UNKNOWN,)]

    @classmethod
    def example(cls, draw: Draw, sentence: str) -> Example:
        words = [b"w%d" % draw.integer(0, 20) for _ in range(draw.integer(0, 8))]
        text = draw.choice((b" ", b"  ", b"\t", b" \n")).join(words)
        options = cls(
            ngram_size=draw.integer(1, 4),
            max_skip_size=draw.integer(0, 3),
            include_all_ngrams=draw.boolean(),
        )
        return options, [draw.given(sentence, [text])]


@builtin("LSH_PROJECTION")
class LshProjection(Op):
    """One bit per seed: whether the weighted sum of the rows' FarmHash fingerprints is positive.

    DENSE lists the bits. SPARSE gives (row index << bits) + the row's bits, first bit highest.
    """

    type: Annotated[Literal["SPARSE", "DENSE"], "LSHProjectionType"] = "DENSE"

    signatures = each("f32 T f32? -> i32", "i32 f32 i64 u8 i8 i16")
    dtype_operand = 1

    def infer(self, seeds: Value, x: Value, weights: Value | None = None) -> list[Shape]:
        hashes, bits = ranked(seeds, "seeds", "hashes", "bits")
        require(bits <= 32, f"seeds is {seeds!r}, but a hash has at most 32 bits")
        require(x.rank and x.shape[0], f"x is {x!r}, but needs at least one row")
        require_shape(weights, "weights", x.shape[:1])
        return [(hashes,) if self.type == "SPARSE" else (hashes * bits,)]

    @classmethod
    def example(cls, draw: Draw, seeds: str, x: str, weights: str | None) -> Example:
        rows = draw.extent(9)
        return cls(type=draw.choice(("DENSE", "SPARSE"))), [
            draw.tensor(seeds, (draw.extent(4), draw.extent(24)), special=False),
            draw.tensor(x, (rows, *draw.shape(0, 2, empty=False, most=64))),
            draw.tensor(weights, (rows,), special=False) if weights else None,
        ]
