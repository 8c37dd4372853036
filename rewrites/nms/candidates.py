"""The best (box, class) pairs of each image, as a list of fixed length."""

from typing import NamedTuple

import numpy as np

from ..core.builder import LOWEST, Builder
from ..core.value import Value
from .problem import Detections, Problem

ALL_UP_TO = 4096
"""By default, a problem with no more pairs than this takes them all, and so needs no bound."""
DEFAULT_CANDIDATES = 2048
OPTION = "--nms-candidates"


class Candidates(NamedTuple):
    rows: Detections
    """[B, K], in no particular order."""
    valid: Value
    """[B, K]: the pair takes part in Paddle's NMS."""
    ahead: Value
    """[B, K, K]: 1 if pair i comes before pair j in Paddle's order (by score, class, box), or else 0."""
    rivals: Value
    """[B, K, K]: the same within each class. Floats, since TensorRT 8.5 gets it wrong as logic."""
    overflow: Value | None
    """[B, 1]: the list may lack pairs that pass the threshold. None if it never does."""
    size: int


def list_size(b: Builder, p: Problem) -> int:
    pairs = p.classes * p.per_class
    default = pairs if pairs <= ALL_UP_TO else max(DEFAULT_CANDIDATES, min(4 * p.per_image, ALL_UP_TO))
    return min(b.settings.nms_candidates or default, pairs)


def flag_overflow(b: Builder, p: Problem, overflow: Value, counts: Value, size: int) -> None:
    problem = f"over {size} scores pass the threshold, and too few of the best {size} survive"
    b.limit(overflow & (counts[:, None] < p.per_image), problem, OPTION)


def select_candidates(b: Builder, p: Problem) -> Candidates:
    foreground = (np.arange(p.classes) != p.background)[:, None]
    scores = b.where((p.scores > p.score_threshold) & foreground, p.scores, LOWEST)
    scores = b.pad_to(scores, 2, p.most_boxes, LOWEST)
    pairs, size = p.classes * p.per_class, list_size(b, p)
    top, labels, places = (
        _best_of_each_class(b, p, scores) if size == pairs else _best_overall(b, p, scores, size)
    )

    boxes = p.boxes_of(labels, places)

    # TopK promises no order among equal scores, so the order is spelled out.
    serial = (labels * p.most_boxes + places).astype(np.int32)
    by_score, by_serial = top[:, :, None] > top[:, None], serial[:, :, None] < serial[:, None]
    ahead = b.where(
        top[:, :, None].equals(top[:, None]), by_serial.astype(np.float32), by_score.astype(np.float32)
    )
    labels = labels.astype(np.float32)
    rivals = b.where(labels[:, :, None].equals(labels[:, None]), ahead, 0) if p.classes > 1 else ahead
    valid = top > LOWEST
    if p.per_class < size < pairs:
        valid = valid & (rivals.sum(1) < p.per_class)
    overflow = top.min(1, keepdims=True) > LOWEST if size < pairs else None
    return Candidates(Detections(labels, top, boxes, places), valid, ahead, rivals, overflow, size)


def _best_of_each_class(b: Builder, p: Problem, scores: Value) -> tuple[Value, Value, Value]:
    batch, size = scores.dim(0), p.classes * p.per_class
    labels = b.full([batch, size], np.repeat(np.arange(p.classes), p.per_class), np.int64)
    if p.per_class == p.most_boxes:
        top, places = scores, b.arange(p.most_boxes).expand(*scores.dims)
    else:
        top, places = b.top_k(scores, p.per_class)
    return top.reshape(batch, size), labels, places.reshape(batch, size)


def _best_overall(b: Builder, p: Problem, scores: Value, size: int) -> tuple[Value, Value, Value]:
    """The best `size` pairs lie on at most `size` boxes, so a first TopK over boxes shortens the second."""
    width, shortlist = p.most_boxes, None
    if p.classes > 1 and size < width:
        width, shortlist = size, b.top_k(scores.max(1), size)[1]
        scores = scores.take_along(shortlist[:, None], 2)
    top, flat = b.top_k(scores.reshape(scores.dim(0), p.classes * width), size)
    labels = flat / width
    places = flat - labels * width
    return top, labels, places if shortlist is None else shortlist.take_along(places, 1)
