"""multiclass_nms3 through one of TensorRT's plugins.

boxes, scores ─ plugin (rows by score) ─ each row's box index, found again ─ Paddle's order
"""

from dataclasses import asdict

import numpy as np

from paddle2trt.plugins import batched_nms, efficient_nms

from ..core.builder import LOWEST, Builder
from ..core.value import Op, Type, Value
from .greedy import thresholds
from .problem import Detections, Problem, by_class

PLUGINS = {
    "batched": batched_nms.DYNAMIC,
    "batched-static": batched_nms.STATIC,
    "efficient": efficient_nms.NAME,
}


def differences(op: Op, p: Problem, plugin: str) -> list[str]:
    """How the plugin's result differs from Paddle's for these attributes."""
    limited, most = p.per_class < p.most_boxes, batched_nms.MAX_TOP_K
    found = {
        "it has no adaptive threshold (nms_eta)": len(
            thresholds(op.attrs["nms_threshold"], op.attrs["nms_eta"], 2)
        )
        > 1,
        "it loses scores below zero": p.score_threshold < 0,
    }
    if plugin == efficient_nms.NAME:
        found |= {
            "it does not add 1 to the sides of pixel boxes": not p.normalized,
            f"it has no limit per class (nms_top_k is {p.per_class})": limited,
            f"it looks at the best {efficient_nms.MAX_CANDIDATES} scores only": (
                p.classes * p.most_boxes > efficient_nms.MAX_CANDIDATES
            ),
        }
    else:
        found |= {
            "it counts pixel boxes that are apart as sharing one pixel": not p.normalized,
            f"it looks at {most} boxes per class, not {p.per_class}": p.per_class > most,
            f"it keeps {most} rows per image, not {p.per_image}": p.per_image > most,
            f"it cannot keep more rows ({p.per_image}) than nms_top_k ({p.per_class}) without raising that": (
                limited and p.per_image > p.per_class
            ),
        }
    return [text for text, holds in found.items() if holds]


def plugin_nms(b: Builder, op: Op, p: Problem, plugin: str) -> tuple[Detections, Value]:
    call = _efficient if plugin == efficient_nms.NAME else _batched
    counts, boxes, scores, labels = call(b, op, p, plugin)
    counts, labels = counts.reshape(-1), labels.astype(np.float32)
    rank = b.arange(labels.dim(1), np.int32)
    found = Detections(labels, scores, boxes, _find_places(b, p, labels, scores, boxes))
    return by_class(b, p, found, rank < counts[:, None], rank), counts


def _batched(b: Builder, op: Op, p: Problem, plugin: str) -> list[Value]:
    rows = min(p.per_image, batched_nms.MAX_TOP_K)
    top_k = max(min(p.per_class, batched_nms.MAX_TOP_K), rows)
    fields = batched_nms.Fields(
        numClasses=p.classes,
        topK=top_k,
        keepTopK=rows,
        scoreThreshold=p.score_threshold,
        iouThreshold=op.attrs["nms_threshold"],
        backgroundLabelId=p.background,
        shareLocation=int(p.boxes.shape[2] == 1),
        isNormalized=int(p.normalized),
        clipBoxes=0,
    )
    boxes, scores = p.boxes, p.scores.transpose(0, 2, 1)
    if plugin == batched_nms.STATIC or scores.shape[1] != p.most_boxes or top_k > p.most_boxes:
        length = max(p.most_boxes, top_k)
        boxes, scores = b.pad_to(boxes, 1, length), b.pad_to(scores, 1, length, LOWEST)
    if plugin == batched_nms.DYNAMIC:
        return _call(b, plugin, [boxes, scores], asdict(fields), rows, (1,), np.float32)
    batch = b.largest(scores, 0)
    inputs = [b.pad_to(boxes, 0, batch), b.pad_to(scores, 0, batch)]
    return [x[: p.scores.dim(0)] for x in _call(b, plugin, inputs, asdict(fields), rows, (), np.float32)]


def _efficient(b: Builder, op: Op, p: Problem, plugin: str) -> list[Value]:
    # The plugin compares with >= where Paddle has >, so each threshold moves to the next float.
    score, iou = (_just_above(x) for x in (max(p.score_threshold, 0), op.attrs["nms_threshold"]))
    fields = efficient_nms.Fields(score, iou, p.per_image, p.background)
    boxes = p.boxes.squeeze(2) if p.boxes.shape[2] == 1 else p.boxes
    return _call(b, plugin, [boxes, p.scores.transpose(0, 2, 1)], asdict(fields), p.per_image, (1,), np.int32)


def _just_above(number: float) -> float:
    """The GPU flushes subnormal numbers to zero, so zero's neighbour is the smallest normal one."""
    return float(
        np.nextafter(np.float32(number), np.float32(np.inf)) if number else np.finfo(np.float32).tiny
    )


def _call(
    b: Builder,
    plugin: str,
    inputs: list[Value],
    fields: dict,
    rows: int,
    count_shape: tuple,
    label_type: type,
) -> list[Value]:
    batch, real = inputs[1].shape[0], np.dtype(np.float32)
    types = [
        Type(np.dtype(np.int32), (batch, *count_shape)),
        Type(real, (batch, rows, 4)),
        Type(real, (batch, rows)),
        Type(np.dtype(label_type), (batch, rows)),
    ]
    return b.emit(Op(f"trt.plugins::{plugin}", list(inputs), fields, types))


def _find_places(b: Builder, p: Problem, labels: Value, scores: Value, boxes: Value) -> Value:
    """The first box with each row's score and corners. The plugins copy both, so equality is exact.

    Unless Index is read, or the order needs it, all this is dead, and is dropped.
    """
    own = b.maximum(labels, 0).astype(np.int64)
    same = p.scores.take_along(own, 1).equals(scores[..., None])
    for corner in range(4):
        given = p.boxes[..., corner].transpose(0, 2, 1)
        given = given if given.shape[1] == 1 else given.take_along(own, 1)
        same = same & given.equals(boxes[..., corner : corner + 1])
    places = b.arange(p.scores.dim(2), np.float32)
    return b.where(same, places, p.most_boxes).min(2).astype(np.int64)
