"""BatchedNMSDynamic_TRT, and BatchedNMS_TRT, its twin for static shapes.

Inputs: boxes [B, M, 1 or C, 4], scores [B, M, C].
Outputs, best score first: count, boxes [B, K, 4], scores [B, K], classes [B, K] (floats; -1 pads).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .boxes import area, intersect, upright

DYNAMIC = "BatchedNMSDynamic_TRT"
STATIC = "BatchedNMS_TRT"
MAX_TOP_K = 4096


@dataclass(frozen=True)
class Fields:
    """The plugin's fields, under its own names."""

    numClasses: int
    topK: int
    """Candidates per class. At most `MAX_TOP_K`, and at most M, or the plugin overruns its workspace."""
    keepTopK: int
    """Rows per image. Above `topK`, the plugin writes nothing."""
    scoreThreshold: float
    iouThreshold: float
    backgroundLabelId: int = -1
    shareLocation: int = 1
    isNormalized: int = 1
    clipBoxes: int = 1
    plugin_version: str = "1"


def dynamic_reference(boxes: np.ndarray, scores: np.ndarray, **fields: Any) -> list[np.ndarray]:
    f = Fields(**fields)
    if not 0 < f.keepTopK <= f.topK <= min(MAX_TOP_K, scores.shape[1]):
        raise ValueError(f"{DYNAMIC} needs 0 < keepTopK <= topK <= min({MAX_TOP_K}, boxes), not {f}")
    batch = len(scores)
    counts = np.zeros((batch, 1), np.int32)
    out_boxes = np.zeros((batch, f.keepTopK, 4), np.float32)
    out_scores = np.zeros((batch, f.keepTopK), np.float32)
    out_classes = np.full((batch, f.keepTopK), -1, np.float32)
    for image in range(batch):
        # A slot without a survivor takes part in the last sort with a score of 0.
        slots = np.full((f.numClasses, f.topK), -1)
        for label in range(f.numClasses):
            if label != f.backgroundLabelId:
                own = boxes[image, :, 0 if f.shareLocation else label]
                slots[label] = _survivors(upright(own), scores[image, :, label], f)
        labels, rows = np.repeat(np.arange(f.numClasses), f.topK), slots.ravel()
        slot_scores = np.where(rows >= 0, scores[image, rows, labels], 0)
        best = np.argsort(-slot_scores, kind="stable")[: f.keepTopK]
        real = rows[best] >= 0
        best = best[real]
        counts[image] = len(best)
        out_boxes[image, real] = boxes[image, rows[best], 0 if f.shareLocation else labels[best]]
        out_scores[image, real] = slot_scores[best]
        out_classes[image, real] = labels[best]
    return [counts, out_boxes.clip(0, 1) if f.clipBoxes else out_boxes, out_scores, out_classes]


def static_reference(boxes: np.ndarray, scores: np.ndarray, **fields: Any) -> list[np.ndarray]:
    counts, *rest = dynamic_reference(boxes, scores, **fields)
    return [counts[:, 0], *rest]


def _survivors(boxes: np.ndarray, scores: np.ndarray, f: Fields) -> np.ndarray:
    """One class's `topK` best rows, with -1 in place of each that is dropped."""
    passed = scores > np.float32(f.scoreThreshold)
    rows = np.argsort(-np.where(passed, scores, 0), kind="stable")[: f.topK]
    alive, boxes = passed[rows], boxes[rows]
    border = 0 if f.isNormalized else 1
    for i in np.flatnonzero(alive):
        if alive[i]:
            shared = intersect(boxes[i], boxes[i + 1 :])
            # Boxes that are apart meet in [0, 0, 0, 0], which counts as one pixel.
            shared[(shared[:, 2:] < shared[:, :2]).any(axis=1)] = 0
            inside = area(shared, border)
            union = area(boxes[i], border) + area(boxes[i + 1 :], border) - inside
            iou = np.divide(inside, union, out=np.zeros_like(inside), where=inside > 0)
            alive[i + 1 :] &= ~(iou > np.float32(f.iouThreshold))
    return np.where(alive, rows, -1)
