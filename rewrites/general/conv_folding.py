"""Per-channel scales and shifts, folded into the convolution beside them.

Conv(x, W, b) ─ BatchNormalization    →    Conv(x, W · scale, b · scale + shift)
Conv(x, W, b) ─ Mul or Add            →    the same, with one of the two
x · scale + shift ─ Conv(W, b)        →    Conv(x, W · scale, b + ΣW · shift), if it pads with no zeros

TensorRT fuses some of these too, but then cannot refit them by name. The rest it compiles into one kernel for
each set of constants, which takes minutes for a network with a learned scale after every layer.
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from ..ops.channel_scale import into_conv, scale_channels
from .convs import pads


def fold_batch_norm(b: Builder, op: Op) -> Value:
    x, gamma, beta, mean, variance = op.inputs
    scale = gamma / b.op("Sqrt", variance + np.float32(op.attrs.get("epsilon", 1e-5)))
    return scale_channels(b, x, scale, beta - mean * scale, axis=1)


def fold_arithmetic(b: Builder, op: Op) -> Value | None:
    if (found := _per_channel(op)) is None:
        return None
    x, numbers = found
    return into_conv(b, x, numbers, None) if op.type == "Mul" else into_conv(b, x, None, numbers)


def fold_into_next(b: Builder, op: Op) -> Value | None:
    x, weight, *bias = op.inputs
    before = x.made_by("Mul") or x.made_by("Add")
    if before is None or any(part is None or part.const is None for part in op.inputs[1:]):
        return None
    if (before.type == "Add" and pads(op)) or b.waiting[x] > 0 or (found := _per_channel(before)) is None:
        return None
    source, numbers = found
    if source.producer is None:  # an input's own scale, such as 1/255, would leave weights too small for FP16
        return None
    groups = op.attrs.get("group", 1)
    grouped = weight.reshape(groups, -1, *weight.dims[1:])
    scaled = (grouped * numbers.reshape(groups, 1, -1, *[1] * (weight.ndim - 2))).reshape(*weight.dims)
    if before.type == "Mul":
        return b.op("Conv", source, scaled, *bias, **op.attrs)
    return b.op("Conv", source, weight, sum(bias, scaled.sum(*range(1, weight.ndim))), **op.attrs)


def _per_channel(op: Op) -> tuple[Value, Value] | None:
    """The tensor of a Mul or Add, and its constant as one number for each channel, if it has that shape."""
    x, numbers = sorted(op.inputs, key=lambda operand: operand.const is not None)
    if numbers.const is None or x.type.shape is None or x.ndim < 3 or isinstance(x.shape[1], str):
        return None
    shape, rest = (1,) * (x.ndim - numbers.ndim) + numbers.shape, [1] * (x.ndim - 2)
    if shape not in ((1, x.shape[1], *rest), (1, 1, *rest)):
        return None
    return x, numbers.reshape(-1).expand(x.shape[1])


FOLD_BATCH_NORM = Rewrite(
    "fold_batch_norm", ("BatchNormalization",), fold_batch_norm, "the convolution's weights"
)
FOLD_CHANNEL_ARITHMETIC = Rewrite(
    "fold_channel_arithmetic", ("Add", "Mul"), fold_arithmetic, "the convolution's weights"
)
FOLD_INTO_NEXT_CONV = Rewrite("fold_into_next_conv", ("Conv",), fold_into_next, "the convolution's weights")
