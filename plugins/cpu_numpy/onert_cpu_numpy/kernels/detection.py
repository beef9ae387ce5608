"""Non-maximum suppression (NMS), and the post-processing of SSD detectors."""

from typing import Any

import numpy as np

from onert_core import Array, InputError, Kernel, Node, Value
from onert_cpu_numpy.backend import backend


def _overlaps(box: Array, boxes: Array) -> Array:
    """Intersection over union, for corners in the order low, high. Empty boxes overlap nothing."""
    area, areas = (np.prod(b[..., 2:] - b[..., :2], axis=-1) for b in (box, boxes))
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    common = np.prod(np.maximum(sides, 0), axis=-1)
    return np.where((area > 0) & (areas > 0), common / (area + areas - common), 0)


def _descending(scores: Array) -> Array:
    return np.argsort(-scores, axis=-1, kind="stable")


def _suppress(boxes: Array, scores: Array, limit: int, options: Any) -> Array:
    """Greedy NMS: the indices of the boxes that do not overlap a kept box with a higher score."""
    waiting = np.flatnonzero(scores >= options.nms_score_threshold)
    waiting = waiting[_descending(scores[waiting])]
    picked: list[int] = []
    while waiting.size and len(picked) < limit:
        best, waiting = waiting[0], waiting[1:]
        picked.append(best)
        waiting = waiting[~(_overlaps(boxes[best], boxes[waiting]) > options.nms_iou_threshold)]
    return np.array(picked, np.intp)


def _floats(value: Value, array: Array) -> Array:
    return value.quantization.real(array).astype(np.float32) if value.quantization else array


def _decode(encodings: Array, anchors: Array, options: Any) -> Array:
    """Decode centre offsets and log sizes, both relative to the anchors, into box corners."""
    steps = encodings[:, :4] / [options.y_scale, options.x_scale, options.h_scale, options.w_scale]
    centres = (steps[:, :2] * anchors[:, 2:] + anchors[:, :2]).astype(anchors.dtype)
    halves = (0.5 * np.exp(steps[:, 2:]) * anchors[:, 2:]).astype(anchors.dtype)
    if (halves < 0).any():
        raise InputError("an anchor has a negative size; anchors are (y, x, height, width).")
    return np.hstack([centres - halves, centres + halves])


def _padded(array: Array, out: Value) -> Array:
    result = np.zeros(out.size, out.dtype)
    result[: array.size] = array.ravel()
    return result.reshape(out.shape)


@backend.kernel("TFLite_Detection_PostProcess")
def detection_post_process(node: Node) -> Kernel:
    options = node.options

    def class_by_class(boxes: Array, scores: Array) -> tuple[Any, ...]:
        limit = min(options.detections_per_class, options.max_detections)
        picks = [_suppress(boxes, column, limit, options) for column in scores.T]
        rows = np.concatenate(picks)
        classes = np.repeat(np.arange(len(picks)), [pick.size for pick in picks])
        best = _descending(scores[rows, classes])[: options.max_detections]
        return boxes[rows[best]], classes[best], scores[rows[best], classes[best]], best.size

    def by_best_class(boxes: Array, scores: Array) -> tuple[Any, ...]:
        rows = _suppress(boxes, scores.max(axis=1), options.max_detections, options)
        classes = _descending(scores[rows])[:, : options.max_classes_per_detection]
        corners = boxes[rows, None].repeat(classes.shape[1], axis=1)
        spare = (0, 0), (0, options.max_classes_per_detection - classes.shape[1])
        return (
            np.pad(corners, (*spare, (0, 0))),
            np.pad(classes, spare),
            np.pad(np.take_along_axis(scores[rows], classes, axis=1), spare),
            rows.size,
        )

    detect = class_by_class if options.use_regular_nms else by_best_class

    def run(*arrays: Array) -> tuple[Array, ...]:
        encodings, scores, anchors = map(_floats, node.inputs, arrays)
        boxes = _decode(encodings[0], anchors, options)
        results = detect(boxes, scores[0, :, -options.num_classes :])  # skip the background
        return tuple(map(_padded, map(np.asarray, results), node.outputs))

    return run


@backend.kernel("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
def non_max_suppression(node: Node) -> Kernel:
    def run(corners: Array, scores: Array, *scalars: Array) -> tuple[Array, ...]:
        limit, most_overlap, least_score, sigma = (*(s.item() for s in scalars), 0)[:4]
        if not 0 <= most_overlap <= 1:
            raise InputError(f"iou_threshold is {most_overlap}, but must be from 0 to 1.")
        if sigma < 0:
            raise InputError(f"sigma is {sigma}, but may not be negative.")
        boxes = np.sort(corners.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        waiting = np.flatnonzero(scores > least_score)
        current, picked, picked_scores = scores[waiting], list[int](), list[float]()
        while waiting.size and len(picked) < limit:
            best = current.argmax()
            picked.append(waiting[best])
            picked_scores.append(current[best])
            overlaps = _overlaps(boxes[waiting[best]], boxes[waiting])
            if sigma:
                current = current * np.exp(-0.5 / sigma * overlaps * overlaps)
            stays = ~(overlaps >= most_overlap) & (current > least_score)
            stays[best] = False
            waiting, current = waiting[stays], current[stays]
        lists: list[Any] = [picked, picked_scores] if len(node.outputs) == 3 else [picked]
        return tuple(map(_padded, map(np.asarray, [*lists, len(picked)]), node.outputs))

    return run
