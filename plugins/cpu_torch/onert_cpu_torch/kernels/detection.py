"""Non-maximum suppression (NMS), and the post-processing of SSD detectors."""

from typing import Any

import torch
from torch import Tensor

from onert_core import InputError, Node, Value
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype


def _iou(boxes: Tensor, chosen: int) -> Tensor:
    low, high = boxes[:, :2], boxes[:, 2:]
    areas = (high - low).prod(1)
    shared = (high.minimum(high[chosen]) - low.maximum(low[chosen])).clamp(min=0).prod(1)
    return (shared / (areas[chosen] + areas - shared)).where(areas.minimum(areas[chosen]) > 0, 0)


def _best(scores: Tensor, remaining: Tensor) -> int:
    candidates = remaining.nonzero().flatten()
    return int(candidates[scores[candidates].argmax()])


def _greedy(boxes: Tensor, scores: Tensor, most: int, options: Any) -> list[int]:
    remaining, kept = scores >= options.nms_score_threshold, list[int]()
    while len(kept) < most and remaining.any():
        kept.append(_best(scores, remaining))
        remaining &= ~(_iou(boxes, kept[-1]) > options.nms_iou_threshold)
        remaining[kept[-1]] = False
    return kept


def _zero_results(node: Node) -> list[Tensor]:
    return [torch.zeros(out.shape, dtype=torch_dtype(out)) for out in node.outputs]


def _real(tensor: Tensor, value: Value) -> Tensor:
    return (tensor.float() - value.zero_point) * value.scale if value.quantization else tensor


@kernel("TFLite_Detection_PostProcess")
def detection_post_process(node: Node) -> TorchKernel:
    options = node.options
    divisors = torch.tensor([getattr(options, f"{letter}_scale") for letter in "yxhw"])

    def ranked(boxes: Tensor, scores: Tensor) -> list[list[tuple[int, int]]]:
        """For each detection, the box and the class of each of its slots."""
        if not options.use_regular_nms:
            rows = _greedy(boxes, scores.amax(1), options.max_detections, options)
            orders = scores[rows].argsort(dim=1, descending=True, stable=True).tolist()
            return [
                [(row, label) for label in order[: options.max_classes_per_detection]]
                for row, order in zip(rows, orders, strict=True)
            ]
        most = min(options.max_detections, options.detections_per_class)
        found = [
            [(row, label)]
            for label in range(options.num_classes)
            for row in _greedy(boxes, scores[:, label], most, options)
        ]
        return sorted(found, key=lambda slots: -float(scores[slots[0]]))[: options.max_detections]

    def run(*tensors: Tensor) -> list[Tensor]:
        encodings, scores, anchors = map(_real, tensors, node.inputs)
        shift, growth = (encodings[0, :, :4].double() / divisors).chunk(2, dim=1)
        middle, size = anchors.chunk(2, dim=1)
        if size.lt(0).any():
            raise InputError("an anchor's height or width is negative.")
        middle, reach = (shift * size + middle).float(), (growth.exp() / 2 * size).float()
        boxes = torch.cat([middle - reach, middle + reach], 1)
        scores = scores[0, :, scores.shape[2] - options.num_classes :]
        detections = ranked(boxes, scores)
        stride = 1 if options.use_regular_nms else options.max_classes_per_detection
        corners, labels, best_scores, count = results = _zero_results(node)
        for number, slots in enumerate(detections):
            for slot, (row, label) in enumerate(slots, number * stride):
                corners[0, slot], labels[0, slot] = boxes[row], label
                best_scores[0, slot] = scores[row, label]
        count.fill_(len(detections))
        return results

    return run


@kernel("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
def non_max_suppression(node: Node) -> TorchKernel:
    def run(boxes: Tensor, scores: Tensor, most: Tensor, *settings: Tensor) -> list[Tensor]:
        iou_threshold, floor, *soft = map(float, settings)
        if not 0 <= iou_threshold <= 1 or min(soft, default=0) < 0:
            raise InputError("iou_threshold must be from 0 to 1, and sigma may not be negative.")
        one, other = boxes.chunk(2, dim=1)
        boxes, remaining = torch.cat([one.minimum(other), one.maximum(other)], 1), scores > floor
        indices, *kept_scores, count = results = _zero_results(node)
        while count < most and remaining.any():
            indices[count] = chosen = _best(scores, remaining)
            overlap = _iou(boxes, chosen)
            if soft:
                kept_scores[0][count] = scores[chosen]
            if any(soft):
                scores = scores * (overlap.square() * (-0.5 / soft[0])).exp()
            remaining &= ~(overlap >= iou_threshold) & (scores > floor)
            remaining[chosen] = False
            count += 1
        return results

    return run
