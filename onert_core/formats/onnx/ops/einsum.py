"""Einsum, as a chain of matrix products, and the determinant."""

import math
import re
from collections import Counter

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops.matmul import matmul
from onert_core.formats.onnx.symbol import Symbol, concatenate
from onert_core.spec.op import require
from onert_core.util.limits import MAX_RANK
from onert_core.util.wording import printable

_TERM = r"[A-Za-z]*(?:\.\.\.[A-Za-z]*)?"
_ELLIPSIS = "".join(map(chr, range(ord("0"), ord("0") + MAX_RANK)))
"""Labels for the axes that `...` stands for. They sort before the letters."""


@converts("Einsum", in_float32=True)
def einsum(node: OnnxNode, *operands: Symbol) -> Symbol:
    terms, wanted = _labels(node["equation"].replace(" ", ""), operands)
    extents: dict[str, int] = {}
    for x, term in zip(operands, terms, strict=True):
        for label, extent in zip(term, x.shape, strict=True):
            (extents[label],) = np.broadcast_shapes((extents.get(label, 1),), (extent,))
    factors = [
        _without_repeats(x.broadcast_to(extents[label] for label in term), term)
        for x, term in zip(operands, terms, strict=True)
    ]
    x, labels = factors[0]
    for position, (y, others) in enumerate(factors[1:], start=2):
        x, labels = _product(x, labels, y, others, wanted + "".join(terms[position:]))
    x, labels = _summed(x, labels, wanted)
    return x.transpose(map(labels.index, wanted))


def _labels(equation: str, operands: tuple[Symbol, ...]) -> tuple[list[str], str]:
    """One label for each axis of each operand, and of the result."""
    problem = f'the equation "{printable(equation)}" does not fit its inputs {list(operands)}'
    left, arrow, right = equation.partition("->")
    terms = left.split(",")
    require(len(terms) == len(operands), problem)
    require(all(re.fullmatch(_TERM, term) for term in (*terms, right)), problem)
    terms = [
        term.replace("...", _ELLIPSIS[MAX_RANK - (x.rank - len(term) + 3) :])
        for term, x in zip(terms, operands, strict=True)
    ]
    require([len(term) for term in terms] == [x.rank for x in operands], problem)
    counts = Counter("".join(terms))
    if not arrow:
        right = "..." + "".join(sorted(c for c, n in counts.items() if n == 1 and c.isalpha()))
    wanted = right.replace("...", "".join(label for label in _ELLIPSIS if label in counts))
    require(len(set(wanted)) == len(wanted) and set(wanted) <= counts.keys(), problem)
    return terms, wanted


def _without_repeats(x: Symbol, labels: str) -> tuple[Symbol, str]:
    """Take the diagonal wherever two axes have one label."""
    for label in [label for label, count in Counter(labels).items() if count > 1]:
        same = [axis for axis, each in enumerate(labels) if each == label]
        rest, extent = [axis for axis in range(x.rank) if axis not in same], x.shape[same[0]]
        merged = x.transpose(rest + same).reshape(
            (*(x.shape[i] for i in rest), extent ** len(same))
        )
        x = merged.part(-1, 0, None, sum(extent**power for power in range(len(same))))
        labels = labels.replace(label, "") + label
    return x, labels


def _summed(x: Symbol, labels: str, needed: str) -> tuple[Symbol, str]:
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    return x.reduce("SUM", axes, keep=False), "".join(c for c in labels if c in needed)


def _product(x: Symbol, ours: str, y: Symbol, theirs: str, needed: str) -> tuple[Symbol, str]:
    x, ours = _summed(x, ours, needed + theirs)
    y, theirs = _summed(y, theirs, needed + ours)
    extents = dict(zip(ours + theirs, x.shape + y.shape, strict=True))
    batch = "".join(c for c in ours if c in theirs and c in needed)
    depth = "".join(c for c in ours if c in theirs and c not in needed)
    rows = "".join(c for c in ours if c not in theirs)
    columns = "".join(c for c in theirs if c not in ours)

    def grouped(z: Symbol, labels: str, *groups: str) -> Symbol:
        groups = (batch, *groups) if batch else groups
        shape = [math.prod(extents[label] for label in group) for group in groups]
        return z.transpose(map(labels.index, "".join(groups))).reshape(shape)

    product = matmul(grouped(x, ours, rows, depth), grouped(y, theirs, depth, columns))
    labels = batch + rows + columns
    return product.reshape(extents[label] for label in labels), labels


@converts("Det", in_float32=True)
def determinant(node: OnnxNode, x: Symbol) -> Symbol:
    """Gaussian elimination. Each round takes the row with the largest first entry as its pivot."""
    require(x.rank >= 2 and x.shape[-1] == x.shape[-2], f"{x!r} does not hold square matrices")
    body, batch, size = node.body, x.shape[:-2], x.shape[-1]
    rows, factors = (
        x.reshape((math.prod(batch), size, size)),
        [body.full((math.prod(batch), 1), 1, x.kind)],
    )
    for left in range(size, 0, -1):
        best = body.op("ARG_MAX", abs(rows.part(2, 0, 1)).cast("float32"), 1)
        others = body.constant(np.arange(left - 1))
        others = others + (best <= others).cast("int64")
        top, rest = (body.op("GATHER", rows, i, axis=1, batch_dims=1) for i in (best, others))
        pivot = top.part(2, 0, 1)
        factors.append(pivot.squeeze(2) * (1 - 2 * (best % 2)).cast(x.kind))
        ratios = rest.part(2, 0, 1) / pivot.equals(0).where(1, pivot)
        rows = rest.part(2, 1, None) - ratios * top.part(2, 1, None)
    return concatenate(factors, 1).reduce("REDUCE_PROD", [1]).reshape(batch)
