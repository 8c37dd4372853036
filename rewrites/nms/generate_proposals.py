"""generate_proposals in standard ops.

the best pre_nms_top_n anchors ─ decode, clip, drop the small ─ suppress ─ the first post_nms_top_n

An image with no box left gets one row of zeros, as in Paddle.
"""

import math
from typing import Any

import numpy as np

from ..core.builder import LOWEST, Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from ..ops.box_coder import decode
from ..padding.markers import pack
from .greedy import flag_undecided, suppress
from .reference import best_first, greedy

_LARGEST_GROWTH = math.log(1000 / 16)


def lower(b: Builder, op: Op) -> list[Value]:
    (scores, deltas, image, anchors, variances), attrs = op.inputs, op.attrs
    scores, border = scores.transpose(0, 2, 3, 1).reshape(0, -1), attrs["pixel_offset"]
    size = _capped(b.largest(scores, 1), attrs["pre_nms_top_n"])
    top, places = b.top_k(b.pad_to(scores, 1, b.largest(scores, 1), LOWEST), size)
    places = b.minimum(places, scores.dim(1) - 1)
    deltas = deltas.transpose(0, 2, 3, 1).reshape(0, -1, 4).take_along(places, 1)
    deltas = deltas * variances.reshape(-1, 4).take(places, 0)
    corners = decode(
        anchors.reshape(-1, 4).take(places, 0),
        deltas,
        border,
        lambda x: b.op("Exp", b.minimum(x, _LARGEST_GROWTH)),
    )
    extent = image.take([1, 0], 1)[:, None]
    low, high = (b.maximum(b.minimum(corner, extent - border), 0) for corner in corners)
    boxes = b.concat([low, high], -1)
    valid = (top > LOWEST) & ((high - low + border).min(2) >= max(attrs["min_size"], 1))

    order, kept, wanted = b.arange(size, np.float32), valid, size
    if attrs["nms_thresh"] > 0:
        ahead, wanted = (
            (order[:, None] < order).astype(np.float32)[None],
            _capped(size, attrs["post_nms_top_n"]),
        )
        survivors = suppress(
            b,
            boxes,
            valid,
            ahead,
            threshold=attrs["nms_thresh"],
            eta=attrs["eta"],
            normalized=not border,
            longest=size,
        )
        kept = survivors.kept.squeeze(1) > 0
        in_reach = b.constant(True) if wanted == size else survivors.kept @ ahead < wanted
        flag_undecided(b, survivors, in_reach)
    key, chosen = b.top_k(b.where(kept, -order, -size), wanted)
    real = (key > -size)[..., None]
    counts = b.bounded(b.maximum(real.astype(np.float32).sum(1, 2), 1).astype(np.int32), wanted)
    rois, probabilities = (b.where(real, x.take_along(chosen, 1), 0) for x in (boxes, top[..., None]))
    return [pack(b, rois, counts), pack(b, probabilities, counts), counts]


def _capped(count: int, limit: int) -> int:
    return min(count, limit) if limit > 0 else count


def reference(
    scores: np.ndarray,
    deltas: np.ndarray,
    image: np.ndarray,
    anchors: np.ndarray,
    variances: np.ndarray,
    **attrs: Any,
) -> tuple[np.ndarray, ...]:
    border, found = attrs["pixel_offset"], []
    for own, moves, (height, width, *_) in zip(np.moveaxis(scores, 1, -1), np.moveaxis(deltas, 1, -1), image):
        moves = moves.reshape(-1, 4) * variances.reshape(-1, 4)
        corners = decode(anchors.reshape(-1, 4), moves, border, lambda x: np.exp(x.clip(max=_LARGEST_GROWTH)))
        boxes = np.minimum(np.concatenate(corners, -1), np.array([width, height] * 2) - border).clip(0)
        order = best_first(own.ravel(), -np.inf, _capped(own.size, attrs["pre_nms_top_n"]))
        order = order[(boxes[order, 2:] - boxes[order, :2] + border >= max(attrs["min_size"], 1)).all(axis=1)]
        if attrs["nms_thresh"] > 0:
            kept = greedy(boxes, order, attrs["nms_thresh"], attrs["eta"], not border)
            order = np.array(kept[: _capped(own.size, attrs["post_nms_top_n"])], int)
        found.append(np.column_stack([boxes[order], own.ravel()[order]]) if len(order) else np.zeros((1, 5)))
    rows = np.concatenate(found).astype(scores.dtype)
    return rows[:, :4], rows[:, 4:], np.array([len(part) for part in found], np.int32)


GENERATE_PROPOSALS = Rewrite(
    "generate_proposals",
    ("paddle::generate_proposals",),
    lower,
    "standard ops, with padded rows",
    reference,
    decodes_boxes=True,
)
