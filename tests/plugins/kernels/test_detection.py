import itertools

import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops
from onert_core.plugin import registry
from onert_core.verify.conformance.suite import conform

pytestmark = pytest.mark.usefixtures("each_cpu_backend")

# The first two overlap by a half; the third, with its corners flipped, touches neither.
BOXES = f32([[0, 0, 1, 1], [0, 0, 1, 2], [6, 6, 5, 5]])
ANCHORS = f32([[0.5, 0.5, 1, 1], [0.5, 1, 1, 2], [5.5, 5.5, 1, 1]])
SCORES = f32([[[0, 0.75, 0.125], [0, 0.25, 0.5], [1, 0, 0.375]]])


def detect(anchors=ANCHORS, **options):
    options = {"num_classes": 2, "nms_iou_threshold": 0.4, "nms_score_threshold": 0.1} | options
    unmoved = np.zeros((1, 3, 4), f32)
    return ops.tflite_detection_postprocess(unmoved, SCORES, anchors, max_detections=3, **options)


def test_fast_suppression_ignores_the_background_and_works_across_classes():
    boxes, classes, scores, count = detect()
    assert boxes.tolist() == [[[0, 0, 1, 1], [5, 5, 6, 6], [0, 0, 0, 0]]]
    assert (classes.tolist(), scores.tolist(), count.item()) == ([[0, 1, 0]], [[0.75, 0.375, 0]], 2)


def test_regular_suppression_keeps_overlapping_boxes_of_other_classes():
    _, classes, scores, count = detect(use_regular_nms=True)
    assert (classes.tolist(), scores.tolist(), count) == ([[0, 1, 1]], [[0.75, 0.5, 0.375]], 3)


def test_bad_anchors_and_class_counts_are_refused():
    with pytest.raises(oc.Error, match="negative"):
        detect(-ANCHORS)
    with pytest.raises(oc.Error, match=r"scores must be .* but is float32\[1, 3, 3\]"):
        detect(num_classes=5)


def test_tied_boxes_are_picked_from_the_lowest_index():
    indices, count = ops.non_max_suppression_v4(BOXES, f32([1, 1, 1]), 3, 0.5, 0.0)
    assert (indices.tolist(), count) == ([0, 2, 0], 2)


def test_soft_suppression_decays_scores_and_so_reorders():
    indices, scores, _ = ops.non_max_suppression_v5(BOXES, f32([1, 0.9, 0.8]), 3, 1.0, 0.0, 0.5)
    assert indices.tolist() == [0, 2, 1]
    assert scores == pytest.approx([1, 0.8, 0.9 * np.exp(-0.25)])


def test_an_overlap_threshold_above_one_is_refused():
    with pytest.raises(oc.InputError, match="from 0 to 1"):
        ops.non_max_suppression_v4(BOXES, f32([1, 1, 1]), 3, 1.5, 0.0)


def test_slots_beyond_the_count_may_differ_from_call_to_call():
    op, untidy, stale = "TFLite_Detection_PostProcess", oc.Backend("untidy"), itertools.count(1)

    @untidy.kernel(op)
    def detect(node):
        tidy = registry.get_backend("cpu_numpy").find_kernel(op, node.dtype)(node)

        def run(*arrays):
            boxes, classes, scores, count = tidy(*arrays)
            scores[0, int(count[0]) * node.options.max_classes_per_detection :] = next(stale)
            return boxes, classes, scores, count

        return run

    (result,) = conform(untidy, f"{op}:float32", cases=10).results
    assert result.verdict.value == "unspecified"
