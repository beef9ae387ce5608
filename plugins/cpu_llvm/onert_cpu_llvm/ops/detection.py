"""SSD post-processing in its usual form: each box has one class, and is ranked by its score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from onert_core import Decline, Node, Value
from onert_cpu_llvm.buffer import Buffer
from onert_cpu_llvm.emit import (
    BOOL,
    F32,
    F64,
    I32,
    I64,
    Expr,
    Index,
    Pointer,
    Type,
    Var,
    as_expr,
    concat,
    const,
    intrinsic,
    loop,
    maximum,
    minimum,
    repeat,
    select,
    when,
)
from onert_cpu_llvm.loops.fold import fold_row, row_lanes
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.loops.nest import typed
from onert_cpu_llvm.loops.reduce import Fold, reduce_axes
from onert_cpu_llvm.lowering import Lowering, Routine, Site, lowers
from onert_cpu_llvm.views import along


class _Dequantizer(NamedTuple):
    scale: float | None
    zero_point: int | None

    @classmethod
    def of(cls, value: Value) -> "_Dequantizer":
        return cls(value.scale, value.zero_point)

    def real(self, x: Expr) -> Expr:
        if self.scale is None or self.zero_point is None:
            return x
        return (x.to(I32) - self.zero_point).to(F32) * self.scale


@dataclass(frozen=True)
class _NonMaxSuppression(Routine):
    """Visits boxes by descending score until enough are kept, so most are never decoded.

    Its pointers are the box encodings, the scores, each box's best score (which it overwrites), the
    anchors, and the four results.
    """

    encodings: Buffer
    scores: Buffer
    coding: _Dequantizer
    options: Any

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        encodings, scores = typed(pointers, self.encodings, self.scores)
        best, anchors, boxes, classes, kept_scores, count = (p.cast(F32) for p in pointers[2:])
        limit, kept = self.options.max_detections, Var(as_expr(0))
        with loop(limit) as slot:
            (boxes + 4 * slot).store(const(0, F32.vector(4)))
            classes[slot] = kept_scores[slot] = 0
        with repeat() as again:
            score, box = _first_greatest(best, self.scores.shape[1])
            is_candidate = (score >= self.options.nms_score_threshold) & (score > -np.inf)
            with when(is_candidate):
                best[box] = -np.inf
                encoding = (encodings + box * self.encodings.strides[1]).load(4)
                corners = self._decoded(encoding, (anchors + 4 * box).load(4))
                is_new = Var(as_expr(True, BOOL))
                with loop(kept.value) as earlier:
                    overlap = _overlap(corners, (boxes + 4 * earlier).load(4))
                    is_new.value &= ~(overlap > self.options.nms_iou_threshold)
                with when(is_new.value):
                    _, label = _first_greatest(
                        scores + box * self.scores.strides[1], self.scores.shape[2]
                    )
                    (boxes + 4 * kept.value).store(corners)
                    classes[kept.value], kept_scores[kept.value] = label.to(F32), score
                    kept.value += 1
            again.value = is_candidate & (kept.value < limit)
        count[0] = kept.value.to(F32)

    def _decoded(self, encoding: Expr, anchor: Expr) -> Expr:
        options, anchor = self.options, anchor.to(F64)
        units = const([options.y_scale, options.x_scale, options.h_scale, options.w_scale], F64)
        steps = self.coding.real(encoding).to(F64) / units
        centre = (steps[:2] * anchor[2:] + anchor[:2]).to(F32)
        half = (intrinsic("exp", steps[2:]) * 0.5 * anchor[2:]).to(F32)
        return concat([centre - half, centre + half])


def _first_greatest(row: Pointer, length: int) -> tuple[Expr, Expr]:
    """The maximum of a row and its first position. The position is valid even with NaN."""
    lanes = row_lanes(length, 4, 4)
    peak = fold_row(length, lanes, lambda start: (row + start).load(lanes), maximum)

    def positions(start: Index) -> Expr:
        numbers = const(range(lanes), I32) + as_expr(start).to(I32)
        return select((row + start).load(lanes).eq(peak), numbers, length - 1)

    return peak, fold_row(length, lanes, positions, minimum).to(I64)


def _overlap(a: Expr, b: Expr) -> Expr:
    """Intersection over union. Empty boxes overlap nothing."""
    sides = a[2:] - a[:2], b[2:] - b[:2], maximum(minimum(a[2:], b[2:]) - maximum(a[:2], b[:2]), 0)
    first, second, common = (pair[0] * pair[1] for pair in sides)
    return select((first > 0) & (second > 0), common / (first + second - common), 0)


def _ranking(score: Expr, coding: _Dequantizer) -> Expr:
    real = coding.real(score)
    return select(real.eq(real), real, -np.inf)


@lowers("TFLite_Detection_PostProcess", dtypes=["float32", "quint8"])
class Detection(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        options, anchors = node.options, node.inputs[2]
        if options.use_regular_nms or options.max_classes_per_detection != 1:
            raise Decline("it supports only fast NMS with one class for each box")
        if anchors.data is None or not anchors.size:
            raise Decline("it has no constant anchors")
        real = anchors.quantization.real(anchors.data) if anchors.quantization else anchors.data
        self._anchors = real.astype(np.float32)
        if (self._anchors[:, 2:] < 0).any():
            raise Decline("an anchor has a negative size")

    def lower(self, site: Site) -> None:
        node, (encodings, scores, _) = self.node, self.node.inputs
        labels = range(scores.shape[2])[-node.options.num_classes :]  # skip the background class
        refs = site.read(encodings, slack=False), along(site.read(scores, slack=False), 2, labels)
        best = site.temporary(np.float32, scores.shape[1:2])
        ranking = Formula(_ranking, coding=_Dequantizer.of(scores))
        reduce_axes(site, refs[1], [2], best, Fold(maximum, Type.of(scores.dtype)), ranking)
        results = [site.write(value, packed=True) for value in node.outputs]
        routine = _NonMaxSuppression(
            refs[0].buffer, refs[1].buffer, _Dequantizer.of(encodings), node.options
        )
        site.call(routine, *refs, best, site.constant(self._anchors), *results)
