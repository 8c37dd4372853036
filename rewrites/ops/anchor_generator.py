"""anchor_generator as arithmetic on the feature map's size. With a fixed size, that folds to constants.

x [N, C, H, W]    →    the centres [H, W, 1, 4] + each anchor's reach [A, 4];  the variances, expanded
"""

from collections.abc import Sequence

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def lower(b: Builder, op: Op) -> list[Value]:
    (x,), (across, down), offset = op.inputs, op.attrs["stride"], op.attrs["offset"]
    reach = _reach(op.attrs["anchor_sizes"], op.attrs["aspect_ratios"], op.attrs["stride"])
    columns = b.arange(x.dim(3), np.float32) * across + offset * (across - 1)
    rows = b.arange(x.dim(2), np.float32) * down + offset * (down - 1)
    anchors = (columns[:, None, None] * [1, 0, 1, 0] + reach) + rows[:, None, None, None] * [0, 1, 0, 1]
    return [anchors, b.full(anchors.dims, op.attrs["variances"], np.float32)]


def _reach(sizes: Sequence[float], ratios: Sequence[float], stride: Sequence[float]) -> np.ndarray:
    """Each anchor's corners, seen from its centre. Paddle rounds halves up."""
    cell, ratio = np.array(stride, np.float32), np.array(ratios, np.float32)
    width = np.floor(np.sqrt(cell.prod() / ratio) + 0.5)
    base = np.stack([width, np.floor(width * ratio + 0.5)], axis=-1)
    half = 0.5 * (np.array(sizes, np.float32)[:, None] / cell * base[:, None] - 1).reshape(-1, 2)
    return np.concatenate([-half, half], axis=1)


def reference(
    x: np.ndarray,
    *,
    anchor_sizes: Sequence[float],
    aspect_ratios: Sequence[float],
    variances: Sequence[float],
    stride: Sequence[float],
    offset: float,
) -> tuple[np.ndarray, np.ndarray]:
    cells = np.stack(np.meshgrid(np.arange(x.shape[3]), np.arange(x.shape[2])), axis=-1)
    centres = cells * stride + offset * (np.array(stride) - 1)
    anchors = np.tile(centres, 2)[:, :, None] + _reach(anchor_sizes, aspect_ratios, stride)
    return anchors.astype(np.float32), np.full(anchors.shape, variances, np.float32)


ANCHOR_GENERATOR = Rewrite(
    "anchor_generator",
    ("paddle::anchor_generator",),
    lower,
    "constants, or shape arithmetic",
    reference,
    decodes_boxes=True,
)
