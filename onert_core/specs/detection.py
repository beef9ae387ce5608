"""Non-maximum suppression (NMS), and the post-processing of SSD detectors."""

from collections.abc import Sequence

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe
from onert_core.draw import Draw
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Example, Op, known, require
from onert_core.specs import builtin
from onert_core.specs.checks import ranked, require_shape, require_single


def _near(
    probe: Probe, reference: Array, ulps: float, magnitude: Array, unspecified: Array
) -> Allowed:
    error = ulps * probe.working(reference.dtype).epsilon * magnitude.astype(np.float64)
    return Allowed(reference - error, reference + error, unspecified)


def _tied_scores(probe: Probe) -> Array:
    """The scores at which two classes of one box tie. A partial sort may order those freely."""
    ranked_scores = np.sort(probe.real_inputs[1][..., -probe.node.options.num_classes :])
    return ranked_scores[..., 1:][np.diff(ranked_scores) == 0].astype(np.float32)


class _Detections(Contract):
    """The detections must be the reference's. Corners and scores may differ by rounding."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        boxes, _, scores, count = probe.reference
        options = probe.node.options
        used = 1 if options.use_regular_nms else options.max_classes_per_detection
        detection, place = np.divmod(np.arange(scores.size).reshape(scores.shape), used)
        padding = (detection >= count) | (place >= options.num_classes)
        return [
            _near(probe, boxes, 8, np.abs(boxes).max(-1, keepdims=True), padding[..., None]),
            Allowed(unspecified=padding | (used > 1 and np.isin(scores, _tied_scores(probe)))),
            _near(probe, scores, 1, np.abs(scores), padding),
            Allowed(),
        ]


class _SameBoxes(Contract):
    """The boxes must be the reference's, unless scores tie. Each soft-NMS step adds a rounding."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        scores, threshold = probe.inputs[1], probe.inputs[4]
        candidates = scores[scores > threshold]
        tied = np.asarray(np.unique(candidates).size < candidates.size)
        return [
            _near(probe, result, 16 + 4 * result.size, np.abs(result), tied)
            if result.dtype.kind == "f"
            else Allowed(unspecified=tied)
            for result in probe.reference
        ]


@builtin("TFLite_Detection_PostProcess")
class DetectionPostProcess(Op):
    """Decode an SSD's boxes against their anchors, and keep the best that don't overlap.

    The results are corners (ymin, xmin, ymax, xmax), classes, scores and their count. Regular
    suppression handles each class separately; fast suppression ranks boxes by their best class.
    """

    max_detections: int
    num_classes: int
    max_classes_per_detection: int = 1
    detections_per_class: int = 100
    use_regular_nms: bool = False
    nms_score_threshold: float = 0.0
    nms_iou_threshold: float = 0.6
    y_scale: float = 10.0
    x_scale: float = 10.0
    h_scale: float = 5.0
    w_scale: float = 5.0

    signatures = ("f32 f32|qu8 f32 -> f32 f32 f32 f32", "qu8 qu8|f32 qu8 -> f32 f32 f32 f32")
    accuracy = _Detections()

    def infer(self, encodings: Value, scores: Value, anchors: Value) -> list[Shape]:
        _, count, length = ranked(encodings, "encodings", "1", "boxes", "4 or more")
        require_shape(encodings, "encodings", (1, count, max(length, 4)))
        require_shape(
            scores, "scores", (1, count, self.num_classes), (1, count, self.num_classes + 1)
        )
        require_shape(anchors, "anchors", (count, 4))
        for value in (encodings, scores, anchors):
            require(
                np.ndim(value.scale) == 0, f"{value!r} must have one scale, not one per channel"
            )
        counts = ["num_classes", "max_classes_per_detection", "max_detections"]
        if self.use_regular_nms:
            counts.append("detections_per_class")
        for name in (*counts, "y_scale", "x_scale", "h_scale", "w_scale", "nms_iou_threshold"):
            require(getattr(self, name) > 0, f"{name} is {getattr(self, name)}, not positive")
        require(self.nms_iou_threshold <= 1, f"nms_iou_threshold is {self.nms_iou_threshold} > 1")
        slots = self.max_detections * self.max_classes_per_detection
        return [(1, slots, 4), (1, slots), (1, slots), (1,)]

    @classmethod
    def example(cls, draw: Draw, encodings: str, scores: str, anchors: str) -> Example:
        count, classes, rng = draw.extent(), draw.extent(9), draw.rng()
        options = cls(
            max_detections=draw.extent(17),
            num_classes=classes,
            max_classes_per_detection=draw.choice((1, 1, 2, 3)),
            detections_per_class=draw.choice((100, 1, 3)),
            use_regular_nms=draw.boolean(),
            nms_score_threshold=draw.choice((0.0, 0.25, 0.7)),
            nms_iou_threshold=draw.choice((0.6, 0.1, 0.35, 1.0)),
            x_scale=draw.choice((10.0, 7.0)),
            w_scale=draw.choice((5.0, 3.0)),
        )

        def tensor(kind: str, codes: Array, scale: float, zero_point: int = 0) -> Value:
            if kind == "float32":
                return draw.given(kind, (codes - zero_point) * scale)
            return draw.given(kind, codes, quantization=Quantization.of(scale, zero_point))

        levels = 8 * rng.integers(0, 32, (1, count, classes + 1))  # few, so that scores tie
        return options, [
            tensor(encodings, rng.integers(0, 256, (1, count, draw.choice((4, 6)))), 0.03, 128),
            tensor(scores, levels[..., : classes + draw.integer(0, 1)], 1 / 256),
            tensor(anchors, rng.integers(30, 200, (count, 4)), 0.004),
        ]


class _Suppression(Op):
    accuracy = _SameBoxes()

    def _length(self, boxes: Value, scores: Value, limit: Value, **scalars: Value) -> Shape:
        count, _ = ranked(boxes, "boxes", "boxes", "4")
        require_shape(boxes, "boxes", (count, 4))
        require_shape(scores, "scores", (count,))
        for name, value in {"max_output_size": limit, **scalars}.items():
            require_single(value, name)
        length = known(limit).item()
        require(length >= 0, f"max_output_size is {length}, but may not be negative")
        return (length,)

    @classmethod
    def example(cls, draw: Draw, *kinds: str) -> Example:
        count, rng = draw.extent(), draw.rng()
        corners = rng.uniform(0, 1, (count, 4))
        thresholds = [draw.choice((0.5, 0.1, 0.0, 1.0)), draw.choice((0.0, 0.3, -1.0))]
        sigma = [draw.choice((0.0, 0.5, 0.1))] if len(kinds) == 6 else []
        return cls(), [
            draw.given("float32", corners),
            draw.given("float32", (rng.permutation(count) + 1) / count),
            draw.parameter(0 if draw.rarely(16) else draw.extent(17)),
            *(draw.parameter(number, "float32") for number in thresholds + sigma),
        ]


@builtin("NON_MAX_SUPPRESSION_V4")
class NonMaxSuppressionV4(_Suppression):
    """Pick boxes in order of score, skipping those that overlap a picked one.

    The results are the indices, padded with zeros, and their count.
    """

    signatures = ("f32 f32 i32 f32 f32 -> i32 i32",)

    def infer(
        self,
        boxes: Value,
        scores: Value,
        max_output_size: Value,
        iou_threshold: Value,
        score_threshold: Value,
    ) -> list[Shape]:
        scalars = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
        return [self._length(boxes, scores, max_output_size, **scalars), ()]


@builtin("NON_MAX_SUPPRESSION_V5")
class NonMaxSuppressionV5(_Suppression):
    """Like V4, but each pick multiplies the other scores by exp(-overlap² / (2 sigma)).

    The results are the indices and their scores, padded with zeros, and their count.
    """

    signatures = ("f32 f32 i32 f32 f32 f32 -> i32 f32 i32",)

    def infer(
        self,
        boxes: Value,
        scores: Value,
        max_output_size: Value,
        iou_threshold: Value,
        score_threshold: Value,
        sigma: Value,
    ) -> list[Shape]:
        scalars = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
        picked = self._length(boxes, scores, max_output_size, sigma=sigma, **scalars)
        return [picked, picked, ()]
