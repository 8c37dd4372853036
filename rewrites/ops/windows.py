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


def average(b: Builder, x: Value, axis: int, windows: Windows, divisors: Value) -> Value:
    """Each window's sum over its divisor."""
    inside = windows.starts[:, None] + b.arange(windows.width) < windows.ends[:, None]
    shares = inside.astype(np.float32) / b.maximum(divisors, 1).astype(np.float32)[:, None]
    gathered = x.take(_places(b, x, axis, windows), axis)
    return (gathered * shares.astype(x.dtype).unsqueeze(*range(2, x.ndim - axis + 1))).sum(axis + 1)


def largest(b: Builder, x: Value, serials: Value, axis: int, windows: Windows) -> tuple[Value, Value]:
    """Each window's largest element, and the serial number of the first such."""
    places = _places(b, x, axis, windows)
    gathered = x.take(places, axis)
    top = gathered.max(axis + 1, keepdims=True)
    with b.in_fp32():
        first = b.where(gathered.equals(top), serials.take(places, axis), -LOWEST).min(axis + 1)
    filled = (windows.ends > windows.starts).unsqueeze(*range(1, x.ndim - axis))
    return b.where(filled, top.squeeze(axis + 1), np.finfo(x.dtype).min), first


def _places(b: Builder, x: Value, axis: int, windows: Windows) -> Value:
    """[windows, width]. A narrower window repeats its last place."""
    places = b.minimum(windows.starts[:, None] + b.arange(windows.width), windows.ends[:, None] - 1)
    return places.clip(0, x.dim(axis) - 1)
