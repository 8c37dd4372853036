"""How the plugins differ from Paddle. tests/gpu holds the references against the real plugins."""

import numpy as np
import pytest

from paddle2trt.plugins import batched_nms, efficient_nms
from paddle2trt.plugins.targets import target_of

SCORES = np.float32([[[0.9], [0.5]]])
FIELDS = {"numClasses": 1, "topK": 2, "keepTopK": 2, "scoreThreshold": 0.1, "iouThreshold": 0.5}


def pair(first, second):
    return np.float32([[[first], [second]]])


def test_batched_clips_boxes_unless_told_not_to():
    boxes = pair([0, 0, 5, 5], [9, 9, 12, 12])
    assert batched_nms.dynamic_reference(boxes, SCORES, **FIELDS)[1].max() == 1
    assert batched_nms.dynamic_reference(boxes, SCORES, **FIELDS, clipBoxes=0)[1].max() == 12


def test_batched_lets_pixel_boxes_that_are_apart_overlap():
    counts, _, _, classes = batched_nms.dynamic_reference(
        pair([0, 0, 0, 0], [9, 9, 9, 9]), SCORES, **FIELDS, isNormalized=0
    )
    assert (counts.tolist(), classes.tolist()) == ([[1]], [[0, -1]])


def test_batched_refuses_more_rows_than_candidates():
    with pytest.raises(ValueError, match="keepTopK <= topK"):
        batched_nms.static_reference(pair([0, 0, 1, 1], [0, 0, 1, 1]), SCORES, **FIELDS | {"topK": 1})


def test_efficient_counts_equality_as_passing_both_thresholds():
    fields = {"score_threshold": 0.5, "iou_threshold": 0.5, "max_output_boxes": 2}
    assert efficient_nms.reference(pair([0, 0, 1, 1], [5, 5, 6, 6]), SCORES, **fields)[0].item() == 2
    assert efficient_nms.reference(pair([0, 0, 2, 1], [0, 0, 1, 1]), SCORES, **fields)[0].item() == 1


@pytest.mark.parametrize(
    ("version", "name"),
    [
        ("8.4.3", None),
        ("8.5.3.1", "trt8.5"),
        ("8.6.1", "trt8.6"),
        ("10.13.0.35", "trt10"),
        ("11.1.0", "trt11"),
    ],
)
def test_target_of_a_version(version, name):
    assert getattr(target_of("tensorrt", version), "name", None) == name
