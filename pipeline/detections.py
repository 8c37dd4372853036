"""Comparing detections as sets, image by image, since near-ties change their order and their number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
) -> tuple[bool, str, int]:
    """Whether they agree, in what measure, and how many of Paddle's rows were judged."""
    wants, gots = _images(found, expected), _images(found, actual)
    if wants is None or gots is None or len(wants) != len(gots):
        return False, "the rows do not fit their counts", 1
    largest = max(
        float(np.abs(np.nan_to_num(want[:, 2:6], posinf=0, neginf=0)).max(initial=0)) for want in wants
    )
    box_bound = min(bounds.box, bounds.box_share * largest)
    agrees, judged, missing, extra, worst = True, 0, 0, 0, np.zeros(2)
    for want, got in zip(wants, gots):
        want_matched, got_matched, errors = _match(want, got, box_bound, bounds.score)
        cut_off = _cut_off(want, cut_offs) + bounds.margin if bounds.margin else -np.inf
        counted = ~(want[:, 1] <= cut_off)
        lost, added = (
            int((counted & ~want_matched).sum()),
            int((~(got[:, 1] <= cut_off) & ~got_matched).sum()),
        )
        free = bounds.free_rows if want_matched.any() else 0
        agrees &= max(lost, added) <= max(free, bounds.share * counted.sum())
        agrees &= bool(np.isfinite(got[~got_matched]).all())
        judged, missing, extra = judged + int(counted.sum()), missing + lost, extra + added
        worst = np.maximum(worst, errors)
    detail = f"{judged - missing} of {judged} detections matched, {extra} extra"
    if left_out := sum(map(len, wants)) - judged:
        detail += f", {left_out} left out at the score cut-off"
    return bool(agrees), f"{detail}; worst box error {worst[0]:.3g}, worst score error {worst[1]:.3g}", judged


def _images(found: DetectionOutputs, outputs: Sequence[np.ndarray]) -> list[np.ndarray] | None:
    """Each image's rows, with the index as a seventh column."""
    rows = outputs[found.rows]
    index = np.zeros((len(rows), 1)) if found.index is None else outputs[found.index]
    counts = np.array([len(rows)]) if found.counts is None else outputs[found.counts]
    if rows.shape[1:] != (6,) or index.shape != (len(rows), 1) or counts.sum() != len(rows):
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
