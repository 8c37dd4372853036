"""Ops that keep, replace or find elements by a condition. Those that find give padded rows and a count."""

from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import by_signature


def _clip(b: Builder, x: Value, *bounds: Value) -> Value:
    """An absent bound comes as the largest float, or the largest int32."""
    low, high = (bound.reshape() for bound in bounds)
    if x.dtype.kind != "f":
        widest = np.iinfo(x.dtype if b.settings.target.int64 else np.int32)
        low, high = (
            n if n.const is None else b.constant(min(max(n.const.item(), widest.min), widest.max), x.dtype)
            for n in (low, high)
        )
    return b.op("Clip", x, low.astype(x.dtype), high.astype(x.dtype))


def _clip_reference(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(x, low.item()), high.item()).astype(x.dtype)


def _above_diagonal(b: Builder, x: Value) -> Value:
    return b.arange(x.dim(-1)) - b.arange(x.dim(-2))[:, None]


def _masked_select(b: Builder, x: Value, mask: Value) -> Value:
    x = x.expand(*mask.dims)
    return x.reshape(-1).take(b.op("NonZero", mask.expand(*x.dims).reshape(-1))[0], 0)


def _masked_select_reference(x: np.ndarray, mask: Any) -> np.ndarray:
    x, mask = np.broadcast_arrays(x, mask)
    return x[mask]


MASKING = (
    by_signature("clip", "Clip", _clip, _clip_reference),
    by_signature(
        "tril",
        "Where",
        lambda b, x, diagonal: b.where(_above_diagonal(b, x) <= diagonal, x, 0),
        lambda x, diagonal: np.tril(x, diagonal),
    ),
    by_signature(
        "triu",
        "Where",
        lambda b, x, diagonal: b.where(_above_diagonal(b, x) >= diagonal, x, 0),
        lambda x, diagonal: np.triu(x, diagonal),
    ),
    by_signature(
        "masked_fill",
        "Where",
        lambda b, x, mask, fill: b.where(mask, fill.astype(x.dtype), x),
        lambda x, mask, fill: np.where(mask, fill.astype(x.dtype), x),
    ),
    by_signature("nonzero", "TopK, padded", lambda b, x: b.op("NonZero", x).transpose(1, 0), np.argwhere),
    by_signature("masked_select", "TopK and Gather, padded", _masked_select, _masked_select_reference),
)
