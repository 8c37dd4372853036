"""Comparing detections as sets, image by image, since near-ties change their order and their number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from .report import CutOffs


@dataclass(frozen=True)
class DetectionBounds:
    box: float
    """In pixels."""
    box_share: float
    """Of the largest coordinate. It takes over for boxes that are normalized to [0, 1]."""
    score: float
    free_rows: int
    """Unmatched rows that an image may have in any case."""
    margin: float
    """Rows this close to the score cut-off are left out."""
    share: float = 0.01
    """The share of an image's rows that may go unmatched."""


@dataclass(frozen=True)
class DetectionOutputs:
    """Places among a model's outputs."""

    rows: int
    counts: int | None
    index: int | None


class ImageMatch(BaseModel):
    agrees: bool
    matched: int
    missing: list[int]
    """Paddle's rows that have no partner, by their place in this image's list."""
    extra: list[int]
    """Likewise, the other side's."""
    at_cut_off: int
    """Rows that are not judged, since rounding alone decides whether their score is enough."""
    box_error: float
    score_error: float


def find_detections(outputs: Sequence[np.ndarray], has_nms: bool) -> list[DetectionOutputs]:
    """Rows of (label, score, x1, y1, x2, y2), from a model with an NMS or with a count for each image."""
    found, taken = [], set[int | None]()
    for n, rows in enumerate(outputs):
        if rows.dtype.kind == "f" and rows.shape[1:] == (6,) and (rows[:, 0] == rows[:, 0].round()).all():
            free = [(k, x) for k, x in enumerate(outputs) if x.dtype.kind == "i" and k not in taken]
            counts = next(
                (k for k, x in free if x.ndim == 1 and x.sum() == len(rows) and (x >= 0).all()), None
            )
            index = next((k for k, x in free if x.shape == (len(rows), 1)), None)
            if has_nms or counts is not None:
                found.append(DetectionOutputs(n, counts, index))
                taken |= {counts, index}
    return found


def compare_detections(
    found: DetectionOutputs,
    expected: Sequence[np.ndarray],
    actual: Sequence[np.ndarray],
    bounds: DetectionBounds,
    cut_offs: CutOffs | None,
) -> list[ImageMatch] | None:
    """How each image's rows pair up, or None if the rows do not fit their counts."""
    wants, gots = split_images(found, expected), split_images(found, actual)
    if wants is None or gots is None or len(wants) != len(gots):
        return None
    largest = max(
        float(np.abs(np.nan_to_num(want[:, 2:6], posinf=0, neginf=0)).max(initial=0)) for want in wants
    )
    bounds = replace(bounds, box=min(bounds.box, bounds.box_share * largest))
    return [_judge(want, got, bounds, _cut_off(want, cut_offs)) for want, got in zip(wants, gots)]


def describe(images: Sequence[ImageMatch]) -> str:
    matched, missing = sum(x.matched for x in images), sum(len(x.missing) for x in images)
    detail = f"{matched} of {matched + missing} detections matched, {sum(len(x.extra) for x in images)} extra"
    if left_out := sum(x.at_cut_off for x in images):
        detail += f", {left_out} left out at the score cut-off"
    if not matched:
        return detail
    box, score = max(x.box_error for x in images), max(x.score_error for x in images)
    return f"{detail}; worst box error {box:.3g}, worst score error {score:.3g}"


def _judge(want: np.ndarray, got: np.ndarray, bounds: DetectionBounds, cut_off: float) -> ImageMatch:
    want_matched, got_matched, worst = _match(want, got, bounds.box, bounds.score)
    if bounds.margin:
        want_out, got_out = (rows[:, 1] <= cut_off + bounds.margin for rows in (want, got))
    else:
        # A few rows may fall on the other side of the cut-off. Many are a fault among low scores.
        want_out = ~want_matched & (abs(want[:, 1] - cut_off) <= bounds.score)
        got_out = ~got_matched & (abs(got[:, 1] - cut_off) <= bounds.score)
        if max(want_out.sum(), got_out.sum()) > min(want_matched.sum(), max(3, 0.1 * len(want))):
            want_out[:], got_out[:] = False, False
    missing, extra = np.flatnonzero(~want_out & ~want_matched), np.flatnonzero(~got_out & ~got_matched)
    free = max(bounds.free_rows if want_matched.any() else 0, bounds.share * (~want_out).sum())
    return ImageMatch(
        agrees=bool(max(len(missing), len(extra)) <= free and np.isfinite(got[~got_matched]).all()),
        matched=int((want_matched & ~want_out).sum()),
        missing=missing.tolist(),
        extra=extra.tolist(),
        at_cut_off=int(max(want_out.sum(), (got_out & ~got_matched).sum())),
        box_error=float(worst[0]),
        score_error=float(worst[1]),
    )


def split_images(found: DetectionOutputs, outputs: Sequence[np.ndarray]) -> list[np.ndarray] | None:
    """Each image's rows, with the index as a seventh column."""
    rows = outputs[found.rows]
    index = np.zeros((len(rows), 1)) if found.index is None else outputs[found.index]
    counts = np.array([len(rows)]) if found.counts is None else outputs[found.counts]
    if rows.shape[1:] != (6,) or index.shape != (len(rows), 1):
        return None
    if counts.ndim != 1 or counts.sum() != len(rows) or (counts < 0).any():
        return None
    return np.split(np.hstack([rows.astype(np.float64), index]), np.cumsum(counts)[:-1])


def _match(
    want: np.ndarray, got: np.ndarray, box: float, score: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows of each side have a partner, and the worst box and score error among partners."""
    want_matched, got_matched, worst = np.zeros(len(want), bool), np.zeros(len(got), bool), np.zeros(2)
    for n in np.argsort(-want[:, 1], kind="stable"):
        with np.errstate(invalid="ignore"):
            same = (got == want[n]) | (np.isnan(got) & np.isnan(want[n]))
            gaps = np.where(same, 0, np.abs(got - want[n]))
        errors = np.stack([gaps[:, 2:6].max(axis=1), gaps[:, 1]], axis=1)
        fits = ~got_matched & same[:, 0] & same[:, 6] & (errors <= [box, score]).all(axis=1)
        if fits.any():
            partner = np.where(fits, (errors * [score, box]).sum(axis=1), np.inf).argmin()
            want_matched[n] = got_matched[partner] = True
            worst = np.maximum(worst, errors[partner])
    return want_matched, got_matched, worst


def _cut_off(want: np.ndarray, cut_offs: CutOffs | None) -> float:
    """The score that a row had to reach: the threshold, or the last score of a list that is full."""
    if cut_offs and not 0 < cut_offs.keep_top_k <= len(want):
        return cut_offs.score_threshold
    return float(want[:, 1].min(initial=np.inf))
