"""Paddle's multiclass_nms3 in NumPy, and the parts that its relatives share."""

from collections.abc import Iterator, Sequence

import numpy as np


def overlap(box: np.ndarray, others: np.ndarray, normalized: bool) -> np.ndarray:
    border = np.float32(0 if normalized else 1)

    def area(boxes: np.ndarray) -> np.ndarray:
        sides = boxes[..., 2:] - boxes[..., :2]
        return np.where((sides < 0).any(axis=-1), np.float32(0), (sides + border).prod(axis=-1))

    apart = (others[:, :2] > box[2:]).any(axis=1) | (others[:, 2:] < box[:2]).any(axis=1)
    inside = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2]) + border).prod(axis=1)
    with np.errstate(all="ignore"):
        return np.where(apart, np.float32(0), inside / (area(box) + area(others) - inside))


def best_first(scores: np.ndarray, threshold: float, limit: int) -> np.ndarray:
    order = np.argsort(-scores, kind="stable")
    return order[scores[order] > np.float32(threshold)][: None if limit < 0 else limit]


def greedy(boxes: np.ndarray, order: np.ndarray, threshold: float, eta: float, normalized: bool) -> list[int]:
    kept: list[int] = []
    allowed = np.float32(threshold)
    for place in order:
        if (overlap(boxes[place], boxes[kept], normalized) <= allowed).all():
            kept.append(place)
            if eta < 1 and allowed > 0.5:
                allowed *= np.float32(eta)
    return kept


def as_results(images: Sequence[Sequence[tuple]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Out, Index and NmsRoisNum, from each image's (label, score, box, index) rows."""
    rows = [row for image in images for row in image]
    return (
        np.array([[label, score, *box] for label, score, box, _ in rows], np.float32).reshape(-1, 6),
        np.array([index for *_, index in rows], np.int32).reshape(-1, 1),
        np.array([len(image) for image in images], np.int32),
    )


def multiclass_nms(
    boxes: np.ndarray,
    scores: np.ndarray,
    rois_num: np.ndarray | None = None,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
    when_empty: float | None = None,
) -> tuple[np.ndarray, ...]:
    by_region, images = scores.ndim == 2, []
    for first, own_boxes, own_scores in _images(boxes, scores, rois_num):
        rows = []
        for label in sorted(set(range(len(own_scores))) - {background_label}):
            order = best_first(own_scores[label], score_threshold, nms_top_k)
            kept = greedy(own_boxes[label], order, nms_threshold, nms_eta, normalized)
            for place in sorted(kept) if by_region else kept:
                index = (first + place) * len(own_scores) + label if by_region else first + place
                rows.append((label, own_scores[label, place], own_boxes[label, place], index))
        best = best_first(np.array([row[1] for row in rows]), -np.inf, keep_top_k)
        images.append([rows[n] for n in sorted(best)])
    out, *rest = as_results(images)
    return out if len(out) or when_empty is None else np.full((1, 1), when_empty, np.float32), *rest


def _images(boxes: np.ndarray, scores: np.ndarray, rois_num: np.ndarray | None) -> Iterator[tuple]:
    """For each image: its first box's index, its boxes [C, M, 4] and its scores [C, M]."""
    if scores.ndim == 3:
        for image, own in enumerate(scores):
            yield image * own.shape[1], np.broadcast_to(boxes[image], (*own.shape, 4)), own
    elif rois_num is not None:
        for end, count in zip(np.cumsum(rois_num), rois_num.ravel()):
            yield end - count, boxes[end - count : end].swapaxes(0, 1), scores[end - count : end].T
