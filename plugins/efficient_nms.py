"""EfficientNMS_TRT.

Inputs: boxes [B, M, 4] or [B, M, C, 4], scores [B, M, C].
Outputs, best score first and padded with zeros: count [B, 1], boxes [B, K, 4], scores [B, K], classes [B, K].
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .boxes import area, intersect, upright

NAME = "EfficientNMS_TRT"
MAX_CANDIDATES = 5000
"""Per image, over all classes. Jetson boards with few registers take 2000."""


@dataclass(frozen=True)
class Fields:
    """The plugin's fields, under its own names."""

    score_threshold: float
    """A score that equals it stays."""
    iou_threshold: float
    """An overlap that equals it suppresses."""
    max_output_boxes: int
    background_class: int = -1
    score_activation: int = 0
    box_coding: int = 0
    plugin_version: str = "1"


def reference(boxes: np.ndarray, scores: np.ndarray, **fields: Any) -> list[np.ndarray]:
    f = Fields(**fields)
    if f.score_activation or f.box_coding:
        raise ValueError(f"the CPU reference of {NAME} takes corner boxes and final scores only")
    batch, size = len(scores), f.max_output_boxes
    boxes = np.broadcast_to(boxes.reshape(*boxes.shape[:2], -1, 4), (*scores.shape, 4))
    counts = np.zeros((batch, 1), np.int32)
    out_boxes = np.zeros((batch, size, 4), np.float32)
    out_scores = np.zeros((batch, size), np.float32)
    out_classes = np.zeros((batch, size), np.int32)
    for image in range(batch):
        passed = scores[image] >= np.float32(f.score_threshold)
        rows, labels = np.nonzero(passed & (np.arange(scores.shape[2]) != f.background_class))
        best = np.argsort(-scores[image, rows, labels], kind="stable")[:MAX_CANDIDATES]
        rows, labels = rows[best], labels[best]
        kept = _survivors(upright(boxes[image, rows, labels]), labels, f)
        rows, labels, count = rows[kept], labels[kept], len(kept)
        counts[image] = count
        out_boxes[image, :count] = boxes[image, rows, labels]
        out_scores[image, :count] = scores[image, rows, labels]
        out_classes[image, :count] = labels
    return [counts, out_boxes, out_scores, out_classes]


def _survivors(boxes: np.ndarray, labels: np.ndarray, f: Fields) -> list[int]:
    alive = np.ones(len(boxes), bool)
    kept: list[int] = []
    for i in range(len(boxes)):
        if alive[i] and len(kept) < f.max_output_boxes:
            kept.append(i)
            shared = intersect(boxes[i], boxes)
            inside = np.where((shared[:, 2:] > shared[:, :2]).all(axis=1), area(shared), 0)
            union = area(boxes[i]) + area(boxes) - inside
            iou = np.divide(inside, union, out=np.zeros_like(inside), where=inside > 0)
            alive &= ~((labels == labels[i]) & (iou >= np.float32(f.iou_threshold)))
    return kept
