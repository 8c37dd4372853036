"""roi_align as two matrix products.

Averaging bilinear samples over a grid is separable, so each region is  rows · x · columnsᵀ,  where `rows`
[bins, H] and `columns` [bins, W] hold what each pixel adds to each bin. That is exact for any number of
samples, which an adaptive sampling_ratio leaves open until run time.
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Declined, Rewrite
from ..core.value import Op, Size, Value
from ..padding.markers import prefix_sums, trim, untrim

_NEAR_SAMPLES = 6
"""Adaptive samples lie over half a pixel apart, so this many cover all that can touch one pixel."""


def lower(b: Builder, op: Op) -> Value:
    (x, boxes, counts), attrs = op.inputs, op.attrs
    boxes, sizes = untrim(b, boxes)
    if counts is None and x.shape[0] != 1:
        raise Declined("its boxes are grouped by LoD. Export the model again with boxes_num")
    if isinstance(
        x.shape[0], str
    ):  # TensorRT 8.5 cannot build a product whose sides both have dynamic lengths
        x, counts = b.pad_to(x, 0, most := b.largest(x, 0)), b.pad_to(counts.reshape(-1), 0, most, 0)
    high, wide = attrs["pooled_height"], attrs["pooled_width"]
    with b.in_fp32():
        corners = boxes.astype(np.float32) * attrs["spatial_scale"] - 0.5 * attrs["aligned"]
        extent = corners[:, 2:] - corners[:, :2]
        extent = extent if attrs["aligned"] else b.maximum(extent, 1)
        rows = _shares(b, corners[:, 1], extent[:, 1], high, x.dim(2), attrs["sampling_ratio"])
        columns = _shares(b, corners[:, 0], extent[:, 0], wide, x.dim(3), attrs["sampling_ratio"])
        if x.shape[0] != 1:
            counts = counts.reshape(-1).astype(np.int64)
            place = b.arange(boxes.dim(0))[:, None] - prefix_sums(b, counts)
            own_image = ((place >= 0) & (place < counts)).astype(np.float32)
            rows = rows[:, :, None] * own_image[:, None, :, None]
    images, channels, height, width = x.dims
    plane = x.transpose(0, 2, 1, 3).reshape(images * height, channels * width)
    strips = rows.astype(x.dtype).reshape(-1, images * height) @ plane
    strips = strips.reshape(boxes.dim(0), channels * high, width)
    pooled = strips @ columns.astype(x.dtype).transpose(0, 2, 1)
    return trim(b, pooled.reshape(0, high, channels, wide).transpose(0, 2, 1, 3), sizes)


def _shares(b: Builder, start: Value, extent: Value, bins: int, size: Size, ratio: int) -> Value:
    """[regions, bins, size]. The arithmetic has a fourth axis for the samples."""
    width, edge = (extent / bins)[:, None, None, None], b.value(size, np.float32)
    first = start[:, None, None, None] + width * np.arange(bins)[:, None, None]
    pixels = b.arange(size, np.float32)[:, None]
    if ratio > 0:
        count, samples = b.constant(ratio, np.float32), b.constant(np.arange(ratio), np.float32)
    else:
        count = b.op("Ceil", width)
        spacing = b.maximum(width, 0.5) / b.maximum(count, 1)
        samples = b.maximum(b.op("Floor", (pixels - 1 - first) / spacing - 0.5), 0) + np.arange(_NEAR_SAMPLES)
    position = first + width * ((samples + 0.5) / b.maximum(count, 1))
    counted = (samples < count) & (position >= -1) & (position <= edge)
    share = b.op("Relu", 1 - b.op("Abs", position.clip(0, edge - 1) - pixels))
    return (b.where(counted, share, 0) / b.maximum(count, 1)).sum(3)


def reference(
    x: np.ndarray,
    boxes: np.ndarray,
    counts: np.ndarray | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: int,
) -> np.ndarray:
    def shares(start: float, end: float, bins: int, size: int) -> np.ndarray:
        width = np.float32(end - start if aligned else max(end - start, 1)) / np.float32(bins)
        count = sampling_ratio if sampling_ratio > 0 else max(int(np.ceil(width)), 0)
        position = (start + width * (np.arange(bins)[:, None] + (np.arange(count) + 0.5) / count))[..., None]
        share = (
            (1 - abs(position.clip(0, size - 1) - np.arange(size))).clip(0)
            * (position >= -1)
            * (position <= size)
        )
        return share.sum(axis=1) / max(count, 1)

    out = np.zeros((len(boxes), x.shape[1], pooled_height, pooled_width), x.dtype)
    images = np.repeat(range(len(x)), len(boxes) if counts is None else counts)
    for n, (x1, y1, x2, y2) in enumerate(boxes * np.float32(spatial_scale) - np.float32(0.5 * aligned)):
        out[n] = (
            shares(y1, y2, pooled_height, x.shape[2])
            @ x[images[n]]
            @ shares(x1, x2, pooled_width, x.shape[3]).T
        )
    return out


ROI_ALIGN = Rewrite("roi_align", ("paddle::roi_align",), lower, "two matrix products", reference)
