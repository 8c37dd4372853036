"""prior_box as arithmetic on two shapes. With fixed sizes, that folds to constants.

x [N, C, H, W], image    →    (the centres [H, W, 1, 4] + each prior's reach [P, 4]) / the image's size
"""

import math
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def lower(b: Builder, op: Op) -> list[Value]:
    (x, image), attrs = op.inputs, op.attrs
    extent = b.vector([image.dim(3), image.dim(2)] * 2).astype(np.float32)
    if attrs["step_w"] and attrs["step_h"]:
        step = b.constant([attrs["step_w"], attrs["step_h"]] * 2)
    else:
        step = extent / b.vector([x.dim(3), x.dim(2)] * 2).astype(np.float32)
    columns = (b.arange(x.dim(3), np.float32) + attrs["offset"])[:, None, None] * (step * [1, 0, 1, 0])
    rows = (b.arange(x.dim(2), np.float32) + attrs["offset"])[:, None, None, None] * (step * [0, 1, 0, 1])
    boxes = (columns + _reach(attrs) + rows) / extent
    boxes = boxes.clip(0, 1) if attrs["clip"] else boxes
    return [boxes, b.full(boxes.dims, attrs["variances"], np.float32)]


def _reach(attrs: dict[str, Any]) -> np.ndarray:
    """Each prior's corners, seen from its centre, in Paddle's order."""
    ratios = [1.0]
    for ratio in attrs.get("aspect_ratios", []):
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if attrs["flip"] else [ratio]
    sides = []
    for n, size in enumerate(attrs["min_sizes"]):
        shaped = [(size * math.sqrt(ratio), size / math.sqrt(ratio)) for ratio in ratios]
        large = [(math.sqrt(size * most),) * 2 for most in attrs.get("max_sizes", [])[n : n + 1]]
        sides += shaped[:1] + large + shaped[1:] if attrs["min_max_aspect_ratios_order"] else shaped + large
    return np.tile(np.array(sides, np.float32), 2) * np.array([-0.5, -0.5, 0.5, 0.5], np.float32)


def reference(x: np.ndarray, image: np.ndarray, **attrs: Any) -> tuple[np.ndarray, np.ndarray]:
    extent, step = np.array(image.shape[:1:-1]), np.array([attrs["step_w"], attrs["step_h"]])
    cells = np.stack(np.meshgrid(range(x.shape[3]), range(x.shape[2])), axis=-1)
    centres = (cells + attrs["offset"]) * (step if step.all() else extent / x.shape[:1:-1])
    boxes = ((np.tile(centres, 2)[:, :, None] + _reach(attrs)) / np.tile(extent, 2)).astype(np.float32)
    return boxes.clip(0, 1) if attrs["clip"] else boxes, np.full(boxes.shape, attrs["variances"], np.float32)


PRIOR_BOX = Rewrite(
    "prior_box",
    ("paddle::prior_box",),
    lower,
    "constants, or shape arithmetic",
    reference,
    decodes_boxes=True,
)
