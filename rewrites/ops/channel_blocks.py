"""Ops that take the channels as blocks: the three shuffles, and maxout.

x ─ Reshape into blocks ─ Transpose, or ReduceMax ─ Reshape
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Value
from .signature import by_signature, moved


def _over(size: Any, divisor: int) -> Any:
    return size / divisor if isinstance(size, Value) else size // divisor


def _to_pixels(x: Any, n: Any, c: Any, h: Any, w: Any, upscale_factor: int) -> Any:
    r = upscale_factor
    c = _over(c, r * r)
    return x.reshape(n, c, r, r, h, w).transpose(0, 1, 4, 2, 5, 3).reshape(n, c, h * r, w * r)


def _to_channels(x: Any, n: Any, c: Any, h: Any, w: Any, downscale_factor: int) -> Any:
    r = downscale_factor
    h, w = _over(h, r), _over(w, r)
    return x.reshape(n, c, h, r, w, r).transpose(0, 1, 3, 5, 2, 4).reshape(n, c * r * r, h, w)


def _interleaved(x: Any, n: Any, c: Any, h: Any, w: Any, groups: int) -> Any:
    return x.reshape(n, groups, _over(c, groups), h, w).transpose(0, 2, 1, 3, 4).reshape(n, c, h, w)


def _shuffle(name: str, arrange: Callable[..., Any]) -> Rewrite:
    def on_either(x: Any, data_format: str, **attrs: int) -> Any:
        x = x.transpose(0, 3, 1, 2) if data_format == "NHWC" else x
        y = arrange(x, *(x.dims if isinstance(x, Value) else x.shape), **attrs)
        return y.transpose(0, 2, 3, 1) if data_format == "NHWC" else y

    return by_signature(name, "Reshape and Transpose", lambda b, x, **attrs: on_either(x, **attrs), on_either)


def _maxout(b: Builder, x: Value, groups: int, axis: int) -> Value:
    x = moved(x, axis, -1)
    return moved(x.reshape(*x.dims[:-1], _over(x.dim(-1), groups), groups).max(-1), -1, axis)


def _maxout_reference(x: np.ndarray, groups: int, axis: int) -> np.ndarray:
    x = np.moveaxis(x, axis, -1)
    return np.moveaxis(x.reshape(*x.shape[:-1], -1, groups).max(-1), -1, axis)


CHANNEL_BLOCKS = (
    _shuffle("pixel_shuffle", _to_pixels),
    _shuffle("pixel_unshuffle", _to_channels),
    _shuffle("channel_shuffle", _interleaved),
    by_signature("maxout", "Reshape and ReduceMax", _maxout, _maxout_reference),
)
