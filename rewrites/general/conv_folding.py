"""Per-channel scales and shifts, folded into the convolution before them.

Conv(x, W, b) ─ BatchNormalization    →    Conv(x, W · scale, b · scale + shift)
Conv(x, W, b) ─ Add(per channel)      →    Conv(x, W, b + shift)

TensorRT would fuse these too, but then could not refit them by name.
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def scale_channels(b: Builder, x: Value, scale: Value | None, shift: Value, axis: int) -> Value:
    """x · scale + shift, for one scale and one shift per channel."""
    if axis == 1 and (folded := _into_conv(b, x, scale, shift)) is not None:
        return folded
    per_channel = [-1] + [1] * (x.ndim - 1 - axis)
    return (x if scale is None else x * scale.reshape(*per_channel)) + shift.reshape(*per_channel)


def _into_conv(b: Builder, x: Value, scale: Value | None, shift: Value) -> Value | None:
    conv = x.made_by("Conv") or x.made_by("ConvTranspose")
    if conv is None or b.is_read_elsewhere(x):
        return None
    (data, weight), bias = conv.inputs[:2], next(iter(conv.inputs[2:]), None)
    if any(part is not None and part.const is None for part in (weight, bias, scale, shift)):
        return None
    if scale is not None:
        if conv.type == "Conv":
            weight = weight * scale.reshape(-1, *[1] * (weight.ndim - 1))
        else:  # [inputs, outputs per group, …]
            groups = conv.attrs.get("group", 1)
            grouped = weight.reshape(groups, -1, *weight.dims[1:])
            weight = (grouped * scale.reshape(groups, 1, -1, *[1] * (weight.ndim - 2))).reshape(*weight.dims)
        bias = None if bias is None else bias * scale
    with b.in_place_of(x):
        return b.op(conv.type, data, weight, shift if bias is None else shift + bias, **conv.attrs)


def fold_batch_norm(b: Builder, op: Op) -> Value:
    x, gamma, beta, mean, variance = op.inputs
    scale = gamma / b.op("Sqrt", variance + np.float32(op.attrs.get("epsilon", 1e-5)))
    return scale_channels(b, x, scale, beta - mean * scale, axis=1)


def fold_bias(b: Builder, op: Op) -> Value | None:
    x, bias = op.inputs
    if bias.const is None or not (x.made_by("Conv") or x.made_by("ConvTranspose")):
        return None
    if (1,) * (x.ndim - bias.ndim) + bias.shape != (1, x.shape[1], *[1] * (x.ndim - 2)):
        return None
    return _into_conv(b, x, None, bias.reshape(-1))


FOLD_BATCH_NORM = Rewrite(
    "fold_batch_norm", ("BatchNormalization",), fold_batch_norm, "the convolution's weights"
)
FOLD_BIAS = Rewrite("fold_bias", ("Add",), fold_bias, "the convolution's bias")
