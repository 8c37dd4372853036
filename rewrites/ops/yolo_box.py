"""yolo_box as arithmetic.

x [N, A·(5 + classes), H, W]    →    boxes [N, A·H·W, 4] and scores [N, A·H·W, classes]

Both are zero below conf_thresh. With iou_aware, A more channels come first.
"""

from collections.abc import Sequence

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def lower(b: Builder, op: Op) -> list[Value]:
    (x, image_size), attrs = op.inputs, op.attrs
    anchors = np.array(attrs["anchors"], np.float32).reshape(-1, 1, 1, 2)
    count, classes, (height, width) = len(anchors), attrs["class_num"], x.dims[2:]
    cells = (
        x[:, count * attrs["iou_aware"] :]
        .reshape(0, count, 5 + classes, height, width)
        .transpose(0, 1, 3, 4, 2)
    )
    confidence = b.op("Sigmoid", cells[..., 4:5])
    if attrs["iou_aware"]:
        share, iou = attrs["iou_aware_factor"], b.op("Sigmoid", x[:, :count, :, :, None])
        confidence = b.elementwise("Pow", confidence, 1 - share) * b.elementwise("Pow", iou, share)
    kept = confidence >= attrs["conf_thresh"]

    image = image_size.take([1, 0], 1).astype(x.dtype)[:, None, None, None]
    grid = b.vector([width, height]).astype(x.dtype)
    corner = b.arange(width, x.dtype)[:, None] * [1, 0] + b.arange(height, x.dtype)[:, None, None] * [0, 1]
    stretch = attrs["scale_x_y"]
    centre = (b.op("Sigmoid", cells[..., :2]) * stretch + (corner - 0.5 * (stretch - 1))) * image / grid
    half = b.op("Exp", cells[..., 2:4]) * (anchors / 2) * image / (grid * attrs["downsample_ratio"])
    low, high = centre - half, centre + half
    if attrs["clip_bbox"]:
        low, high = b.maximum(low, 0), b.minimum(high, image - 1)
    boxes = b.where(kept, b.concat([low, high], -1), 0)
    scores = b.op("Sigmoid", cells[..., 5:]) * b.where(kept, confidence, 0)
    return [boxes.reshape(0, -1, 4), scores.reshape(0, -1, classes)]


def reference(
    x: np.ndarray,
    image_size: np.ndarray,
    *,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: int,
    scale_x_y: float,
    iou_aware: int,
    iou_aware_factor: float,
) -> tuple[np.ndarray, np.ndarray]:
    count, (batch, _, height, width) = len(anchors) // 2, x.shape
    cells = np.moveaxis(x[:, count * iou_aware :].reshape(batch, count, -1, height, width), 2, -1)
    squashed = 1 / (1 + np.exp(-cells))
    confidence = squashed[..., 4:5]
    if iou_aware:
        confidence = (
            confidence ** (1 - iou_aware_factor)
            * (1 + np.exp(-x[:, :count, :, :, None])) ** -iou_aware_factor
        )
    unit = image_size[:, None, None, None, ::-1] / [width, height]
    corner = np.stack(np.meshgrid(range(width), range(height)), axis=-1)
    centre = (corner + (squashed[..., :2] - 0.5) * scale_x_y + 0.5) * unit
    half = np.exp(cells[..., 2:4]) * np.reshape(anchors, (-1, 1, 1, 2)) * unit / downsample_ratio / 2
    low, high = centre - half, centre + half
    if clip_bbox:
        low, high = low.clip(0), np.minimum(high, image_size[:, None, None, None, ::-1] - 1)
    parts = np.concatenate([low, high], axis=-1), squashed[..., 5:] * confidence
    boxes, scores = (
        np.where(confidence >= np.float32(conf_thresh), part, 0).astype(x.dtype) for part in parts
    )
    return boxes.reshape(batch, -1, 4), scores.reshape(batch, -1, class_num)


YOLO_BOX = Rewrite("yolo_box", ("paddle::yolo_box",), lower, "arithmetic", reference, decodes_boxes=True)
