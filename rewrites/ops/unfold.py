"""unfold, which lays out each window of an image as a column.

x [N, C, H, W] ─ Pad ─ Gather on each axis ─ Transpose ─ Reshape [N, C·kh·kw, windows]
"""

import math
from collections.abc import Sequence

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import by_signature

Sizes = Sequence[int]


def windows(b: Builder, x: Value, kernel: Sizes, strides: Sizes, pads: Sizes, dilations: Sizes) -> Value:
    """[N, C · the kernel's size, windows on each axis…]. `pads` has all beginnings, then all ends."""
    rank = len(kernel)
    if any(pads):
        x = b.op("Pad", x, b.vector([0, 0, *pads[:rank], 0, 0, *pads[rank:]]))
    for n in reversed(range(rank)):
        count = (b.value(x.dim(2 + n), np.int64) - (kernel[n] - 1) * dilations[n] - 1) / strides[n] + 1
        x = x.take(b.arange(kernel[n])[:, None] * dilations[n] + b.arange(count) * strides[n], 2 + n)
    x = x.transpose(0, 1, *range(2, x.ndim, 2), *range(3, x.ndim, 2))
    return x.reshape(x.dim(0), x.dim(1) * math.prod(kernel), *x.dims[2 + rank :])


def lower(
    b: Builder, x: Value, kernel_sizes: Sizes, strides: Sizes, paddings: Sizes, dilations: Sizes
) -> Value:
    return windows(b, x, kernel_sizes, strides, paddings, dilations).reshape(0, 0, -1)


def reference(
    x: np.ndarray, kernel_sizes: Sizes, strides: Sizes, paddings: Sizes, dilations: Sizes
) -> np.ndarray:
    x = np.pad(x, [(0, 0), (0, 0), *zip(paddings[:2], paddings[2:])])
    reach = tuple((k - 1) * d + 1 for k, d in zip(kernel_sizes, dilations))
    view = np.lib.stride_tricks.sliding_window_view(x, reach, (2, 3))
    view = view[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    return view.transpose(0, 1, 4, 5, 2, 3).reshape(len(x), x.shape[1] * math.prod(kernel_sizes), -1)


UNFOLD = by_signature("unfold", "Pad and Gather", lower, reference)
