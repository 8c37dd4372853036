"""multiclass_nms3 in standard ops and with no TopK, for a problem with more pairs than candidates.

the best K pairs ─ a few rounds of suppression on K×K ─ the other rounds on the K/4 rows that are still open
─ each survivor's rank ─ the best of them, in Paddle's order

The rounds are those of greedy.py. Each matrix holds bools, and is read along its last axis: [j, i] says
whether pair i counts against pair j. It has the bounds of native.py, and flags the same way.
"""

from typing import NamedTuple

import numpy as np

from ..core.builder import LOWEST, Builder
from ..core.value import Op, Value
from . import candidates, greedy
from .counting import as_index, best_pairs, locate, running_total, stored
from .problem import Detections, Problem

_OPEN_SHARE = 4
_LINE = 64


class _Pairs(NamedTuple):
    """[B, K] each, in the order of class and box, which settles equal scores. The corners are [B, 4, K]."""

    labels: Value
    scores: Value
    corners: Value


def suits(b: Builder, op: Op, p: Problem) -> bool:
    """Its bar starts from the threshold, its IoU threshold is fixed, and FP32 must hold its keys."""
    size = candidates.list_size(b, p)
    return (
        p.per_image <= size < p.classes * p.most_boxes
        and size < p.classes * p.per_class
        and max(p.classes * size, p.classes * p.most_boxes) < 2**24
        and p.score_threshold >= 0
        and len(greedy.thresholds(op.attrs["nms_threshold"], op.attrs["nms_eta"], 2)) == 1
    )


def counted_nms(b: Builder, op: Op, p: Problem) -> tuple[Detections, Value]:
    size = candidates.list_size(b, p)
    rows, overflow = best_pairs(b, p, size)
    pairs = _Pairs(rows.labels, rows.scores, stored(b, rows.boxes.transpose(0, 2, 1)))
    rounds = b.settings.nms_rounds or greedy.default_rounds(size)

    # A pair past nms_top_k scores below all its rivals that are not, so it can be dropped after the rounds.
    valid = rows.scores > LOWEST
    if p.per_class < size:
        valid = valid & (_rivals(b, pairs).astype(np.float32).sum(2) < p.per_class)
    valid = valid.astype(np.float32)
    # After an even number of rounds, no row that is open has a suppressor that is sure to be kept.
    kept, unsure = _suppress(b, op, p, pairs, first := max(2, rounds // 10 * 2))
    kept, unsure, crowded = _settle(
        b, op, p, pairs, kept * valid, stored(b, unsure * valid), max(2, rounds - first)
    )

    kept_scores = stored(b, b.where(kept > 0, rows.scores, LOWEST))
    rank = _ahead(b, kept_scores, rows.scores).astype(np.float32).sum(2)
    counts = b.minimum((kept_scores > LOWEST).astype(np.float32).sum(1), p.per_image)
    greedy.flag_rounds(b, b.maximum(b.where(rank < p.per_image, unsure, 0).max(1), crowded) > 0, rounds)
    candidates.flag_overflow(b, p, overflow, counts, size)
    return rows.take(_in_order(b, p, rows, stored(b, b.where(kept_scores > LOWEST, rank, -1)))), counts


def _ahead(b: Builder, others: Value, own: Value) -> Value:
    place, others, own = b.arange(own.dim(1), np.float32)[None], others[:, None], own[:, :, None]
    return (others > own) | (others.equals(own) & (place[:, None] < place[:, :, None]))


def _rivals(b: Builder, pairs: _Pairs) -> Value:
    return pairs.labels[:, None].equals(pairs.labels[:, :, None]) & _ahead(b, pairs.scores, pairs.scores)


def _suppress(b: Builder, op: Op, p: Problem, pairs: _Pairs, rounds: int) -> tuple[Value, Value]:
    """As 0 or 1: the rows that are sure to be kept, and those that the rounds leave open."""
    threshold = op.attrs["nms_threshold"]
    corners = [pairs.corners[:, n] for n in range(4)]
    iou = greedy.corner_overlaps(b, corners, p.normalized, empty=max(threshold, 0) + 1)
    beaten = (iou > threshold) & _rivals(b, pairs)
    before = hit = beaten.astype(np.float32).max(2)
    for _ in range(rounds - 1):
        before, hit = hit, b.where(beaten, 1 - hit[:, None], 0).max(2)
    return 1 - b.maximum(hit, before), b.op("Abs", hit - before)


def _settle(
    b: Builder, op: Op, p: Problem, pairs: _Pairs, kept: Value, unsure: Value, rounds: int
) -> tuple[Value, Value, Value]:
    """More rounds, on the open rows alone. The third result is [B]: how many of them found no room."""
    size = b.fixed(unsure, 1, "the number of candidates")
    room, lines = min(size, max(size // _OPEN_SHARE, _LINE)), -(-size // _LINE)
    grid = b.pad_to(unsure, 1, lines * _LINE, 0).reshape(0, lines, _LINE)
    before = np.tri(lines, k=-1)[:, None].repeat(_LINE if b.settings.target.merges_sums else 1, 1)
    earlier = (grid.sum(2)[:, None, None] * before).sum(3)
    totals = (running_total(b, grid) + earlier).reshape(0, lines * _LINE)[:, :size]
    total, slots = totals[:, size - 1 :], np.arange(room)[None]
    picked = as_index(b, locate(b, totals[:, None], slots)[0])
    few = _Pairs(
        stored(b, b.where(total > slots, pairs.labels.take_along(picked, 1), -1)),
        stored(b, pairs.scores.take_along(picked, 1)),
        stored(b, pairs.corners.take_along(picked[:, None], 2)),
    )
    back = as_index(b, b.minimum(totals, room) - 1)
    won, still = (unsure * x.take_along(back, 1) for x in _suppress(b, op, p, few, rounds))
    return kept + won, stored(b, still), total.squeeze(1) - room


def _in_order(b: Builder, p: Problem, rows: Detections, rank: Value) -> Value:
    """[B, per_image]: the slots of the best survivors, in Paddle's order. `rank` is -1 for all others."""
    size, ranks = b.fixed(rank, 1, "the number of candidates"), np.arange(p.per_image)
    slots = b.where(rank[:, None].equals(ranks[:, None]), b.arange(size, np.float32), -1).max(2)
    labels = b.where(slots < 0, p.classes, rows.labels.take_along(as_index(b, slots), 1))
    key = stored(b, labels * size + (b.where(slots < 0, ranks, slots) if p.by_region else ranks))
    place = (key[:, None] < key[:, :, None]).astype(np.float32).sum(2)
    return as_index(b, b.where(place[:, None].equals(ranks[:, None]), slots[:, None], 0).max(2))
