"""matrix_nms in standard ops.

the K best pairs ─ K×K overlaps ─ each score decayed by its worst rival ─ the best decayed scores

Decay only lowers a score, so the result is exact if the pairs fit in K, or if its last row scores at least as
much as the last candidate did before decay. The graph flags any other input.
"""

from typing import Any

import numpy as np

from ..core.builder import LOWEST, Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from .candidates import OPTION, select_candidates
from .greedy import overlaps
from .problem import no_detections, read_problem, results
from .reference import as_results, best_first, overlap


def lower(b: Builder, op: Op) -> list[Value]:
    p, attrs = read_problem(b, op), op.attrs
    if p.per_image == 0:
        return results(b, op, p, *no_detections(b, p))
    rows, valid, _, rivals, overflow, size = select_candidates(b, p)
    iou = b.where(rivals > 0, overlaps(b, rows.boxes, p.normalized, empty=0), 0)
    worst = iou.max(1)[:, :, None]
    if attrs["use_gaussian"]:
        decay = b.op("Exp", ((worst * worst - iou * iou) * attrs["gaussian_sigma"]).min(1))
    else:
        decay = b.where(worst < 1, (1 - iou) / (1 - worst), 1).min(1)
    decayed = b.where(valid, rows.scores, 0) * b.minimum(decay, 1)
    decayed = b.where(valid & (decayed > attrs["post_threshold"]), decayed, LOWEST)
    top, order = b.top_k(decayed, min(p.per_image, size))
    if overflow is not None:
        needed = b.maximum(
            top[:, -1:] if p.per_image <= size else b.constant(LOWEST), attrs["post_threshold"]
        )
        problem = f"over {size} scores pass the threshold, and one past the best {size} could be a result"
        b.limit(overflow & (rows.scores.min(1, keepdims=True) > needed), problem, OPTION)
    return results(b, op, p, rows.take(order)._replace(scores=top), (top > LOWEST).astype(np.float32).sum(1))


def reference(boxes: np.ndarray, scores: np.ndarray, **attrs: Any) -> tuple[np.ndarray, ...]:
    images = []
    for image, (own_boxes, own_scores) in enumerate(zip(boxes, scores)):
        rows = []
        for label in sorted(set(range(len(own_scores))) - {attrs["background_label"]}):
            order = best_first(own_scores[label], attrs["score_threshold"], attrs["nms_top_k"])
            worst = np.zeros(len(order), np.float32)
            for n, place in enumerate(order):
                iou = overlap(own_boxes[place], own_boxes[order[:n]], attrs["normalized"])
                worst[n] = np.fmax.reduce(iou, initial=0)
                gaussian = np.exp((worst[:n] ** 2 - iou**2) * attrs["gaussian_sigma"])
                decay = np.fmin.reduce(
                    gaussian if attrs["use_gaussian"] else (1 - iou) / (1 - worst[:n]), initial=1
                )
                rows.append(
                    (
                        label,
                        own_scores[label, place] * decay,
                        own_boxes[place],
                        image * len(own_boxes) + place,
                    )
                )
        best = best_first(np.array([row[1] for row in rows]), attrs["post_threshold"], attrs["keep_top_k"])
        images.append([rows[n] for n in best])
    return as_results(images)


MATRIX_NMS = Rewrite(
    "matrix_nms",
    ("paddle::matrix_nms",),
    lower,
    "standard ops, with padded rows",
    reference,
    decodes_boxes=True,
)
