"""Greedy suppression without a loop.

Repeat: keep = valid, and suppressed by no kept box. Keeping more suppresses more, so the rounds give too many
and too few boxes in turn, and close in on the greedy result. Where the last two agree, the answer is final.
A chain of n boxes, each suppressing the next, takes n rounds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.builder import Builder
from ..core.value import Value

OPTION = "--nms-rounds"
_SHORT_LIST, _ROUNDS_IF_SHORT, _ROUNDS_IF_LONG = 512, 100, 32


class Survivors(NamedTuple):
    kept: Value
    """[B, 1, K], as 0 or 1: sure to be kept."""
    undecided: Value | None
    """[B, 1, K]: the rounds did not settle it. None if they always do."""
    rounds: int


def overlaps(b: Builder, boxes: Value, normalized: bool, empty: float) -> Value:
    """[B, K, K]: Paddle's IoU of each two boxes, and `empty` where Paddle divides zero by zero."""
    return corner_overlaps(b, [boxes[..., n] for n in range(4)], normalized, empty)


def corner_overlaps(b: Builder, corners: Sequence[Value], normalized: bool, empty: float) -> Value:
    (x1, y1, x2, y2), border = corners, 0 if normalized else 1
    area = b.where((x2 < x1) | (y2 < y1), 0, (x2 - x1 + border) * (y2 - y1 + border))

    def shared(low: Value, high: Value) -> tuple[Value, Value]:
        apart = (low[:, None] > high[:, :, None]) | (high[:, None] < low[:, :, None])
        length = b.minimum(high[:, :, None], high[:, None]) - b.maximum(low[:, :, None], low[:, None])
        return apart, length + border

    (apart_x, width), (apart_y, height) = shared(x1, x2), shared(y1, y2)
    inside = width * height
    union = area[:, :, None] + area[:, None] - inside
    return b.where(apart_x | apart_y, 0, b.where(union.equals(0), empty, inside / union))


def suppress(
    b: Builder,
    boxes: Value,
    valid: Value,
    rivals: Value,
    *,
    threshold: float,
    eta: float,
    normalized: bool,
    longest: int,
) -> Survivors:
    """`rivals[i, j]` is 1 if box i can suppress box j. No chain of rivals has more than `longest` boxes."""
    # Paddle keeps a box if IoU <= threshold, which NaN is not.
    iou = overlaps(b, boxes, normalized, empty=max(threshold, 0) + 1)
    start = valid[:, None].astype(np.float32)
    schedule = thresholds(threshold, eta, longest)
    if len(schedule) == 1:
        beats = b.where(iou > threshold, rivals, 0)

        def next_round(keep: Value) -> Value:
            return b.op("Relu", start - keep @ beats)
    else:
        table = b.constant(schedule)
        shifted = b.where(rivals > 0, iou, -1)

        def next_round(keep: Value) -> Value:
            allowed = table.take(b.minimum(keep @ rivals, len(schedule) - 1).astype(np.int32), 0)
            worst = b.where(keep.transpose(0, 2, 1) > 0, shifted, -1).max(1, keepdims=True)
            return b.where(worst > allowed, 0, start)

    rounds = min(b.settings.nms_rounds or default_rounds(b.largest(valid, 1)), longest - 1)
    previous = keep = start
    for _ in range(rounds):
        previous, keep = keep, next_round(keep)
    if rounds == longest - 1:
        return Survivors(keep, None, rounds)
    return Survivors(keep * previous, ~keep.equals(previous), rounds)


def default_rounds(size: int) -> int:
    return _ROUNDS_IF_SHORT if size <= _SHORT_LIST else _ROUNDS_IF_LONG


def thresholds(threshold: float, eta: float, most: int) -> np.ndarray:
    """The IoU threshold after 0, 1, 2, … boxes are kept, until it stops changing."""
    schedule = [np.float32(threshold)]
    while eta < 1 and schedule[-1] > 0.5 and len(schedule) < most:
        schedule.append(schedule[-1] * np.float32(eta))
    return np.array(schedule, np.float32)


def flag_undecided(b: Builder, survivors: Survivors, matters: Value) -> None:
    if survivors.undecided is not None:
        flag_rounds(b, survivors.undecided & matters, survivors.rounds)


def flag_rounds(b: Builder, unsettled: Value, rounds: int) -> None:
    b.limit(unsettled, f"a chain of overlapping boxes needs more than {rounds} rounds of suppression", OPTION)
