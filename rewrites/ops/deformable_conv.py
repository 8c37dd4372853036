"""deformable_conv, with or without a mask.

x ─ GridSample at (each tap's place + its offset) ─ · mask ─ [N, C·taps, H', W'] ─ a 1×1 Conv
"""

from collections.abc import Sequence

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def lower(b: Builder, op: Op) -> Value:
    (x, offset, weight, mask), attrs = op.inputs, op.attrs
    filters, per_group, *kernel = (b.fixed(weight, axis, "the filter's shape") for axis in range(4))
    groups, fields, taps = attrs["groups"], attrs["deformable_groups"], kernel[0] * kernel[1]
    channels, (rows, columns) = per_group * groups, offset.dims[2:]
    with b.in_fp32():
        moves = offset.astype(np.float32).reshape(-1, taps, 2, rows, columns)
        coordinates = []
        for n, tap in enumerate(np.indices(kernel).reshape(2, taps, 1, 1)):
            cells = b.arange(offset.dim(2 + n), np.float32) * attrs["strides"][n] - attrs["paddings"][n]
            place = (cells[:, None] if n == 0 else cells) + tap * attrs["dilations"][n] + 0.5
            coordinates.append((moves[:, :, n] + place) * (2 / b.value(x.dim(2 + n), np.float32)) - 1)
        grid = b.stack(coordinates[::-1], -1).reshape(0, -1, columns, 2)
        planes = x.astype(np.float32).reshape(-1, channels // fields, *x.dims[2:])
        sampled = b.op("GridSample", planes, grid, mode="bilinear", padding_mode="zeros", align_corners=0)
    sampled = sampled.astype(x.dtype)
    if mask is not None:
        sampled = sampled * mask.reshape(-1, 1, rows * taps, columns)
    if weight.const is None:
        patches = sampled.reshape(-1, groups, per_group * taps, rows * columns)
        return (weight.reshape(groups, -1, per_group * taps) @ patches).reshape(0, filters, rows, columns)
    patches = sampled.reshape(-1, channels * taps, rows, columns)
    return b.op("Conv", patches, weight.reshape(filters, -1, 1, 1), group=groups, kernel_shape=[1, 1])


def reference(
    x: np.ndarray,
    offset: np.ndarray,
    weight: np.ndarray,
    mask: np.ndarray | None,
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
    deformable_groups: int,
    groups: int,
    im2col_step: int,
) -> np.ndarray:
    batch, size, taps = len(x), offset.shape[2:], weight[0, 0].size
    planes = x.reshape(batch * deformable_groups, -1, *x.shape[2:])
    moves = offset.reshape(len(planes), taps, 2, *size)
    tap, cell = np.indices(weight.shape[2:]).reshape(2, taps, 1, 1), np.indices(size)
    y, z = (moves[:, :, n] + cell[n] * strides[n] - paddings[n] + tap[n] * dilations[n] for n in range(2))
    which, sampled = np.arange(len(planes)).reshape(-1, 1, 1, 1), np.zeros((*y.shape, planes.shape[1]))
    for row in (np.floor(y), np.floor(y) + 1):
        for column in (np.floor(z), np.floor(z) + 1):
            r, c = row.clip(0, x.shape[2] - 1).astype(int), column.clip(0, x.shape[3] - 1).astype(int)
            share = (1 - abs(y - row)) * (1 - abs(z - column)) * (r == row) * (c == column)
            sampled += planes[which, :, r, c] * share[..., None]
    sampled *= 1 if mask is None else mask.reshape(*y.shape, 1)
    patches = np.moveaxis(sampled, -1, 1).reshape(batch, groups, weight[0].size, -1)
    return (weight.reshape(groups, -1, weight[0].size) @ patches).reshape(batch, -1, *size).astype(x.dtype)


DEFORMABLE_CONV = Rewrite(
    "deformable_conv", ("paddle::deformable_conv",), lower, "GridSample and a 1×1 Conv", reference
)
