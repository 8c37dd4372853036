"""What "agrees with Paddle" means. docs/converting.md states the same bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .detections import DetectionBounds, ImageMatch, compare_detections, describe, find_detections
from .report import CutOffs, OutputCheck


@dataclass(frozen=True)
class Tolerance:
    error: float
    """The largest error of a float tensor, as a share of its largest magnitude."""
    flips: float
    """The share of an integer tensor's places that may differ, as in an arg-max map."""
    detections: DetectionBounds
    top_class: bool = False


FP32 = Tolerance(1e-3, 1e-3, DetectionBounds(box=0.1, box_share=1e-3, score=1e-3, free_rows=1, margin=0))
FP16 = Tolerance(2e-2, 1e-2, DetectionBounds(box=2, box_share=2e-2, score=0.02, free_rows=0, margin=0.02))
QUANTIZED = Tolerance(
    0.25,
    0.1,
    DetectionBounds(box=8, box_share=0.05, score=0.1, free_rows=1, margin=0.1, share=0.1),
    top_class=True,
)


class Verdict(OutputCheck):
    """An output's check, with its measurements. It is true if the output agrees, as Polygraphy expects."""

    absolute_error: float | None = None
    relative_error: float | None = None
    """The absolute error, as a share of the output's largest magnitude."""
    cosine: float | None = None
    top1: float | None = None
    """The share of places with the same top class, or for integers, with the same value."""
    non_finite: int = 0
    """How many elements are NaN or infinite."""
    images: list[ImageMatch] | None = None
    """For detections."""

    def __bool__(self) -> bool:
        return self.agrees


def compare_outputs(
    expected: Sequence[np.ndarray],
    actual: Sequence[np.ndarray],
    tolerance: Tolerance,
    cut_offs: CutOffs | None = None,
) -> tuple[list[OutputCheck], list[str]]:
    """A check for each output, and remarks on how much they prove."""
    verdicts = judge_outputs(expected, actual, [tolerance] * len(expected), cut_offs)
    return [OutputCheck(name=x.name, agrees=x.agrees, detail=x.detail) for x in verdicts], remarks_on(
        verdicts
    )


def judge_outputs(
    expected: Sequence[np.ndarray],
    actual: Sequence[np.ndarray],
    tolerances: Sequence[Tolerance],
    cut_offs: CutOffs | None = None,
) -> list[Verdict]:
    judged: dict[int, dict[str, Any]] = {}
    for found in find_detections(expected, has_nms=cut_offs is not None):
        images = compare_detections(found, expected, actual, tolerances[found.rows].detections, cut_offs)
        agrees = images is not None and all(image.agrees for image in images)
        for n in (found.counts, found.index):
            if n is not None:
                judged[n] = {"agrees": agrees, "detail": f"judged with out{found.rows}"}
        detail = describe(images) if images else "the rows do not fit their counts"
        judged[found.rows] = {"agrees": agrees, "detail": detail, "images": images}
    verdicts = []
    for n, (want, got, tolerance) in enumerate(zip(expected, actual, tolerances, strict=True)):
        if n not in judged:
            agrees, detail = compare_tensor(want, got, tolerance)
            judged[n] = {"agrees": agrees, "detail": detail, **_measure(want, got)}
        verdicts.append(Verdict(name=f"out{n}", non_finite=int((~np.isfinite(got)).sum()), **judged[n]))
    return verdicts


def remarks_on(verdicts: Sequence[Verdict]) -> list[str]:
    remarks = [
        f"{x.name} holds NaN or infinity, in the same places as Paddle's."
        for x in verdicts
        if x.agrees and x.non_finite
    ]
    if any(x.images and not any(image.matched or image.missing for image in x.images) for x in verdicts):
        remarks.append(
            "The check saw no detections to judge, so it proved little. Give a real image with --inputs."
        )
    return remarks


def compare_tensor(want: np.ndarray, got: np.ndarray, tolerance: Tolerance) -> tuple[bool, str]:
    if want.shape != got.shape:
        return False, f"the shape is {list(got.shape)}, and Paddle's is {list(want.shape)}"
    if want.dtype.kind != "f":
        flips = int((want != got).sum())
        return (
            flips <= tolerance.flips * want.size,
            f"{flips} of {want.size} places differ" if flips else "equal",
        )
    finite = np.isfinite(want)
    if not np.array_equal(want[~finite], got[~finite], equal_nan=True) or not np.isfinite(got[finite]).all():
        return False, "NaN or infinity stands where Paddle has something else"
    largest = float(np.abs(want[finite]).max(initial=0))
    error = float(np.abs(want[finite].astype(np.float64) - got[finite]).max(initial=0))
    bound = tolerance.error * largest
    detail = f"largest error {error:.3g}, allowed {bound:.3g}"
    if tolerance.top_class and want.ndim == 2 and want.shape[1] > 1:
        second, first = np.sort(want, axis=1)[:, -2:].T
        if ((want.argmax(axis=1) != got.argmax(axis=1)) & (first - second > bound)).any():
            return False, f"the top class differs; {detail}"
    return error <= bound, detail


def _measure(want: np.ndarray, got: np.ndarray) -> dict[str, float]:
    """Over the places where both are finite."""
    if want.shape != got.shape or not (finite := np.isfinite(want) & np.isfinite(got)).any():
        return {}
    x, y = want[finite].astype(np.float64), got[finite].astype(np.float64)
    error, largest = np.abs(x - y).max(), np.abs(x).max()
    found = {"absolute_error": error}
    if largest or not error:
        found["relative_error"] = error and error / largest
    if want.dtype.kind != "f":
        return found | {"top1": (want == got).mean()}
    if lengths := np.linalg.norm(x) * np.linalg.norm(y):
        found["cosine"] = x @ y / lengths
    classes = 1 if want.ndim == 4 else -1
    if want.ndim > 1 and want.shape[classes] > 1:
        found["top1"] = (want.argmax(classes) == got.argmax(classes)).mean()
    return found
