"""multiclass_nms3 and matrix_nms in one batched form, and the way back to Paddle's three results."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.builder import LOWEST, Builder
from ..core.rewrite import Declined
from ..core.value import Op, Size, Value
from ..padding.markers import pack, prefix_sums, untrim


@dataclass(frozen=True)
class Problem:
    boxes: Value
    """[B, M, 1 or C, 4]"""
    scores: Value
    """[B, C, M]. A padded place holds LOWEST."""
    first_rows: Value
    """[B, 1]: how many boxes the earlier images have."""
    classes: int
    most_boxes: int
    """The largest M."""
    per_class: int
    """How many candidates of one class take part."""
    per_image: int
    """How many rows one image can get."""
    score_threshold: float
    background: int
    normalized: bool
    by_region: bool
    """The two-stage form. It orders a class's rows by box, and its Index counts (box, class) pairs."""

    def boxes_of(self, labels: Value, places: Value) -> Value:
        """[B, K, 4]. A padded place gets the last box."""
        b, flat = places.builder, self.boxes.reshape(self.boxes.dim(0), -1, 4)
        own_boxes = b.fixed(self.boxes, 2, "the number of classes")
        places = b.minimum(places, b.value(self.boxes.dim(1) - 1, places.dtype))
        return flat.take_along(
            places if own_boxes == 1 else places * own_boxes + labels.astype(places.dtype), 1
        )


class Detections(NamedTuple):
    """[B, K] each, with [B, K, 4] for the boxes. `places` are indices into M."""

    labels: Value
    scores: Value
    boxes: Value
    places: Value

    def take(self, rows: Value) -> "Detections":
        return Detections(*(part.take_along(rows, 1) for part in self))


def read_problem(b: Builder, op: Op) -> Problem:
    (boxes, _), (scores, sizes) = (untrim(b, x) for x in op.inputs[:2])
    if boxes.shape[-1] != 4:
        raise Declined(f"its boxes have {boxes.shape[-1]} coordinates, and only rectangles (4) are lowered")
    classes = b.fixed(scores, 1, "the number of classes")
    by_region = scores.ndim == 2
    if by_region:
        if op.inputs[2] is None:
            raise Declined("its boxes are grouped by LoD. Export the model again with rois_num")
        counts = op.inputs[2].reshape(-1).astype(np.int64)
        first_rows = prefix_sums(b, counts)[:, None]
        rows = b.minimum(first_rows + b.arange(scores.dim(0)), scores.dim(0) - 1)
        boxes, scores = boxes.take(rows, 0), scores.take(rows, 0).transpose(0, 2, 1)
    else:
        if sizes.keys() - {2}:
            raise Declined("its batch size or its number of classes depends on the inputs' elements")
        counts = sizes[2].reshape(1) if sizes else None
        real: Size = sizes.get(2, scores.dim(2))
        boxes, first_rows = boxes[:, :, None], (b.arange(scores.dim(0)) * real)[:, None]
    if counts is not None:
        scores = b.where(b.arange(scores.dim(2)) < counts[:, None, None], scores, LOWEST)

    most_boxes, background = b.largest(scores, 2), op.attrs["background_label"]
    per_class = _capped(most_boxes, op.attrs["nms_top_k"])
    per_image = _capped((classes - (0 <= background < classes)) * per_class, op.attrs["keep_top_k"])
    return Problem(
        boxes.astype(np.float32),
        scores.astype(np.float32),
        first_rows,
        classes,
        most_boxes,
        per_class,
        per_image,
        op.attrs["score_threshold"],
        background,
        bool(op.attrs["normalized"]),
        by_region,
    )


def no_detections(b: Builder, p: Problem) -> tuple[Detections, Value]:
    """For limits that leave room for no row."""
    zeros = b.full([p.scores.dim(0), 1], 0, np.float32)
    return Detections(zeros, zeros, zeros[..., None].expand(1, 1, 4), zeros.astype(np.int64)), zeros[:, 0]


def by_class(b: Builder, p: Problem, found: Detections, chosen: Value, rank: Value) -> Detections:
    """The chosen rows first, in multiclass_nms3's order. `rank` is each one's place by score."""
    span, within = (p.most_boxes, found.places) if p.by_region else (b.largest(rank, -1), rank)
    if p.classes * span >= 2**24:
        raise Declined(f"{p.classes} classes of {span} rows are more than FP32 can put in order")
    key = b.where(chosen, found.labels * span + within.astype(np.float32), p.classes * span)
    return found.take(b.top_k(-key, min(p.per_image, b.largest(key, -1)))[1])


def results(b: Builder, op: Op, p: Problem, found: Detections, counts: Value) -> list[Value]:
    """Out, Index and NmsRoisNum. A padded row has the label -1, and zeros."""
    counts = b.bounded(counts.astype(np.int32), found.labels.dim(1))
    real = (b.arange(found.labels.dim(1), np.int32) < counts[:, None])[..., None]
    rows = b.concat([found.labels[..., None], found.scores[..., None], found.boxes], 2)
    index = found.places + p.first_rows
    if p.by_region:
        index = index * p.classes + found.labels.astype(np.int64)
    empty = {"when_empty": op.attrs["when_empty"]} if "when_empty" in op.attrs else {}
    return [
        pack(b, b.where(real, rows, [-1, 0, 0, 0, 0, 0]), counts, **empty),
        pack(b, b.where(real, index.astype(np.int32)[..., None], -1), counts),
        counts,
    ]


def _capped(count: int, limit: int) -> int:
    return count if limit < 0 else min(count, limit)
