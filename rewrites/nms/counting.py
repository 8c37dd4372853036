"""Choosing rows by counting. TensorRT's TopK takes longer than all the rest of an NMS.

The best pairs:  raise a bar until the scores above it fit in K ─ count them by class and by line ─
each of the K slots finds its class, its line and its place in those running totals
"""

import math

import numpy as np

from ..core.builder import LOWEST, Builder
from ..core.value import Operand, Value
from .problem import Detections, Problem

_PAIRS_FOR_EACH_GROUP = 4
_QUANTILES = (1, 0.98, 0.94, 0.86, 0.7, 0.4, 0)
"""Of the groups' maxima, from the top. With no pattern in the scores, the second lets about K pass."""
_STEPS = 8


def stored(b: Builder, x: Value) -> Value:
    """`x` itself, as the result of a reduction, which TensorRT computes once and stores.

    It would fuse anything else into the K×K kernels that read it, and compute it again for every pair.
    """
    return b.minimum(x[..., None], [LOWEST, -LOWEST]).max(-1)


def running_total(b: Builder, x: Value) -> Value:
    """Along the last axis. For a few short lines, this reduction is quicker than a MatMul."""
    return (x[..., None, :] * np.tri(b.fixed(x, -1, "the length of a line"))).sum(-1)


def as_index(b: Builder, x: Value) -> Value:
    return b.maximum(x.astype(np.int32), 0)


def locate(b: Builder, totals: Value, slots: Operand) -> tuple[Value, Value]:
    """For [.., K, N] running totals: the entry that holds each slot, and the slot's place within it."""
    slots = b.value(slots, np.float32)
    passed = totals <= slots[..., None]
    entry = b.minimum(passed.astype(np.float32).sum(-1), totals.dim(-1) - 1)
    return entry, slots - b.where(passed, totals, 0).max(-1)


def best_pairs(b: Builder, p: Problem, size: int) -> tuple[Detections, Value]:
    """At most `size` pairs, by class and then by box, and [B, 1]: whether the threshold passes more.

    An empty slot scores LOWEST. Every pair that is left out scores less than those that are in.
    """
    scores = p.scores
    if 0 <= p.background < p.classes:
        scores = b.where((np.arange(p.classes) != p.background)[:, None], scores, LOWEST)
    width = _line_width(p.most_boxes)
    lines = -(-p.most_boxes // width)
    grid = b.pad_to(scores, 2, lines * width, LOWEST).reshape(0, p.classes * lines, width)
    bar, counts = _raise_bar(b, grid, p.score_threshold, size)
    counts = counts.reshape(0, p.classes, lines)

    slots, class_totals = np.arange(size)[None], running_total(b, counts.sum(2))
    labels, rest = locate(b, class_totals[:, None], slots)
    line, rest = locate(b, running_total(b, counts).take_along(as_index(b, labels), 1), rest)
    own_line = grid.take_along(as_index(b, labels * lines + line), 1)
    passing = (own_line > bar[:, :, None]).astype(np.float32)
    column, _ = locate(b, passing @ np.tri(width).T, rest)

    top = own_line.take_along(as_index(b, column), 2).squeeze(2)
    places = stored(b, line * width + column)
    boxes = p.boxes_of(as_index(b, labels), as_index(b, places))
    # The same count as for the labels: reading the last total would take a kernel of its own.
    filled = (class_totals[:, None] <= slots[..., None]).astype(np.float32).sum(-1) < p.classes
    rows = Detections(
        stored(b, labels), stored(b, b.where(filled, top, LOWEST)), boxes, places.astype(np.int64)
    )
    return rows, bar > p.score_threshold


def _line_width(count: int) -> int:
    """About the square root, and if possible a divisor, which saves padding."""
    root = math.isqrt(count)
    return next((width for width in range(root, 2 * root) if count % width == 0), root)


def _raise_bar(b: Builder, grid: Value, threshold: float, size: int) -> tuple[Value, Value]:
    """[B, 1]: the lowest height found that at most `size` scores pass. And how many do in each line."""

    def count(heights: Value) -> tuple[Value, Value]:
        counts = (grid[:, None] > heights[:, :, None, None]).astype(np.float32).sum(3)
        return counts, counts.sum(2) > size

    heights = _first_heights(b, grid, threshold, size)
    _, crowded = count(heights)
    low = b.where(crowded, heights, threshold).max(1, keepdims=True)
    high = b.where(crowded, -LOWEST, heights).min(1, keepdims=True)
    heights = stored(b, high - (high - low) * np.linspace(1, 0, _STEPS + 1)[1:])
    counts, crowded = count(heights)
    bar = b.where(crowded, -LOWEST, heights).min(1, keepdims=True)
    return bar, b.where(crowded[:, :, None], 0, counts).max(1)


def _first_heights(b: Builder, grid: Value, threshold: float, size: int) -> Value:
    """The threshold, and heights taken from the scores, so that their scale does not matter.

    The scores are dealt into groups, and the groups' maxima are few enough to rank. The best of them is the
    last height. Only the scores that the dealing leaves over can pass it, and they fit.
    """
    groups, total = max(size // _PAIRS_FOR_EACH_GROUP, 1), b.largest(grid, 1) * b.largest(grid, 2)
    maxima = grid.reshape(0, total)[:, : total - total % groups].reshape(0, total // groups, groups).max(1)
    rank = (maxima[:, None] > maxima[:, :, None]).astype(np.float32).sum(2)
    wanted = np.array([-1, *_QUANTILES])[:, None] * groups  # -1 holds the threshold's place
    found = b.where(rank[:, None] <= wanted, maxima[:, None], -LOWEST).min(2)
    return stored(b, b.where(wanted.T < 0, threshold, b.maximum(found, threshold)))
