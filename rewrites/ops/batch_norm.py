"""batch_norm. The stock exporter takes axis 1 for the channels in every layout.

with stored statistics    →    BatchNormalization, channels first
saved while training      →    the same formula on the batch's own mean and variance, as Paddle computes it
"""

from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import by_signature, moved


def _uses_stored(attrs: dict[str, Any]) -> bool:
    return bool(attrs["use_global_stats"] or (attrs["is_test"] and not attrs["trainable_statistics"]))


def lower(b: Builder, x: Value, mean: Value, variance: Value, scale: Any, bias: Any, **attrs: Any) -> Value:
    last = attrs["data_format"].endswith("C")
    x = moved(x, -1, 1) if last else x
    scale = b.full(mean.dims, 1, x.dtype) if scale is None else scale
    bias = b.full(mean.dims, 0, x.dtype) if bias is None else bias
    if _uses_stored(attrs):
        y = b.op("BatchNormalization", x, scale, bias, mean, variance, epsilon=attrs["epsilon"])
    else:
        b.warn("it was saved in training mode, so it normalizes by the batch. Call eval() before saving")
        axes, shape = [0, *range(2, x.ndim)], [-1] + [1] * (x.ndim - 2)
        with b.in_fp32():
            centred = x - x.mean(*axes, keepdims=True)
            y = centred / b.op("Sqrt", (centred * centred).mean(*axes, keepdims=True) + attrs["epsilon"])
        y = y * scale.reshape(*shape) + bias.reshape(*shape)
    return moved(y, 1, -1) if last else y


def reference(x: np.ndarray, mean: Any, variance: Any, scale: Any, bias: Any, **attrs: Any) -> np.ndarray:
    axis = -1 if attrs["data_format"].endswith("C") else 1
    x = np.moveaxis(x, axis, -1)
    if not _uses_stored(attrs):
        mean, variance = (f(x.reshape(-1, x.shape[-1]), axis=0) for f in (np.mean, np.var))
    y = (x - mean) / np.sqrt(variance + attrs["epsilon"])
    return np.moveaxis(y * (1 if scale is None else scale) + (0 if bias is None else bias), -1, axis)


BATCH_NORM = by_signature("batch_norm sync_batch_norm", "BatchNormalization", lower, reference)
