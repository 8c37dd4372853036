"""What "agrees with Paddle" means. docs/converting.md states the same bounds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .detections import DetectionBounds, compare_detections, find_detections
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


def compare_outputs(
    expected: Sequence[np.ndarray],
    actual: Sequence[np.ndarray],
    tolerance: Tolerance,
    cut_offs: CutOffs | None = None,
) -> tuple[list[OutputCheck], list[str]]:
    """A verdict for each output, and remarks on how much they prove."""
    verdicts: dict[int, tuple[bool, str]] = {}
    remarks = []
    for found in find_detections(expected, has_nms=cut_offs is not None):
        agrees, detail, judged = compare_detections(found, expected, actual, tolerance.detections, cut_offs)
        verdicts |= {
            n: (agrees, f"judged with out{found.rows}") for n in (found.counts, found.index) if n is not None
        }
        verdicts[found.rows] = agrees, detail
        if not judged:
            remarks.append(
                "The check saw no detections to judge, so it proved little. Give a real image with --inputs."
            )
    checks = []
    for n, (want, got) in enumerate(zip(expected, actual, strict=True)):
        agrees, detail = verdicts.get(n) or compare_tensor(want, got, tolerance)
        checks.append(OutputCheck(name=f"out{n}", agrees=agrees, detail=detail))
    return checks, remarks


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
