"""Pooling over windows that ONNX's pooling ops cannot describe, one axis at a time."""

from typing import NamedTuple

import numpy as np

from ..core.builder import LOWEST, Builder
from ..core.value import Value


class Windows(NamedTuple):
    """Window n covers starts[n] up to ends[n] of the real elements, at most `width` of them."""

    starts: Value
    ends: Value
    width: int


def adaptive_windows(b: Builder, x: Value, axis: int, count: Value) -> Windows:
    size, places = x.dim(axis), b.arange(count)
    fewest = 1 if count.const is None else int(count.const)
    width = min(-(-b.largest(x, axis) // fewest) + 1, b.largest(x, axis))
    return Windows(places * size / count, ((places + 1) * size + count - 1) / count, width)


def weighted_sum(b: Builder, x: Value, axis: int, windows: Windows, divisors: Value) -> Value:
    """Each window's sum over its divisor, as a product with a [size, windows] matrix."""
    places = b.arange(x.dim(axis))[:, None]
    inside = (places >= windows.starts) & (places < windows.ends)
    matrix = (inside.astype(np.float32) / b.maximum(divisors, 1).astype(np.float32)).astype(x.dtype)
    order = list(range(x.ndim))
    order[axis], order[-1] = order[-1], order[axis]
    return (x.transpose(*order) @ matrix).transpose(*order)


def largest(b: Builder, x: Value, serials: Value, axis: int, windows: Windows) -> tuple[Value, Value]:
    """Each window's largest element, and the serial number of the first such."""
    places = b.minimum(windows.starts[:, None] + b.arange(windows.width), windows.ends[:, None] - 1)
    places = places.clip(0, x.dim(axis) - 1)
    gathered = x.take(places, axis)
    top = gathered.max(axis + 1, keepdims=True)
    with b.in_fp32():
        first = b.where(gathered.equals(top), serials.take(places, axis), -LOWEST).min(axis + 1)
    filled = (windows.ends > windows.starts).unsqueeze(*range(1, x.ndim - axis))
    return b.where(filled, top.squeeze(axis + 1), np.finfo(x.dtype).min), first
