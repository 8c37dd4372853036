"""layer_norm, group_norm and instance_norm.

layer_norm, where the target has it    →    LayerNormalization
otherwise                              →    ReduceMean, Sub, Pow, ReduceMean, Add, Sqrt, Div, in FP32

The second form is the one that TensorRT 8.5 fuses. InstanceNormalization would need cuDNN there.
"""

import math
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.dims import static
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from .signature import moved


def _standardized(b: Builder, x: Value, first_axis: int, epsilon: float) -> tuple[Value, Value, Value]:
    axes = range(first_axis, x.ndim)
    with b.in_fp32():
        wide = x.astype(np.float32)
        mean = _mean(b, wide, axes)
        centred = wide - mean
        variance = _mean(b, b.elementwise("Pow", centred, 2), axes)
        result = centred / b.op("Sqrt", variance + epsilon)
    return result.astype(x.dtype), mean.squeeze(*axes), variance.squeeze(*axes)


def _mean(b: Builder, x: Value, axes: range) -> Value:
    """TensorRT 8.5 gets the fused form wrong over an axis of dynamic size."""
    if static(x.shape[axes[0] :]) is not None:
        return x.mean(*axes, keepdims=True)
    return x.sum(*axes, keepdims=True) / b.value(math.prod(x.dims[axes[0] :]), x.dtype)


def _affine(x: Value, scale: Value | None, bias: Value | None, shape: list[Any]) -> Value:
    x = x if scale is None else x * scale.reshape(*shape).astype(x.dtype)
    return x if bias is None else x + bias.reshape(*shape).astype(x.dtype)


def lower_layer_norm(b: Builder, op: Op) -> list[Value]:
    x, scale, bias = op.inputs
    axis, epsilon = op.attrs["begin_norm_axis"] % x.ndim, op.attrs["epsilon"]
    result, mean, variance = _standardized(b, x, axis, epsilon)
    shape = static(x.shape[axis:])
    if "LayerNormalization" in b.settings.target.missing_ops or shape is None:
        return [_affine(result, scale, bias, x.dims[axis:]), mean, variance]
    scale, bias = (
        b.full(shape, neutral, x.dtype) if given is None else given.reshape(*shape).astype(x.dtype)
        for given, neutral in ((scale, 1), (bias, 0))
    )
    return [b.op("LayerNormalization", x, scale, bias, axis=axis, epsilon=epsilon), mean, variance]


def lower_group_norm(b: Builder, op: Op) -> list[Value]:
    x, scale, bias = op.inputs
    last = op.attrs.get("data_format", "NCHW").endswith("C") and x.ndim > 2
    x = moved(x, -1, 1) if last else x
    grouped = x.reshape(0, op.attrs.get("groups") or x.dim(1), -1)
    result, mean, variance = _standardized(b, grouped, 2, op.attrs["epsilon"])
    result = _affine(result.reshape(*x.dims), scale, bias, [-1] + [1] * (x.ndim - 2))
    return [moved(result, 1, -1) if last else result, mean, variance]


def layer_norm(
    x: np.ndarray, scale: Any, bias: Any, *, epsilon: float, begin_norm_axis: int
) -> tuple[np.ndarray, ...]:
    rows = x.reshape(*x.shape[:begin_norm_axis], -1)
    mean, variance = rows.mean(axis=-1), rows.var(axis=-1)
    rows = (rows - mean[..., None]) / np.sqrt(variance[..., None] + np.float32(epsilon))
    rows = rows * (1 if scale is None else scale.ravel()) + (0 if bias is None else bias.ravel())
    return rows.reshape(x.shape), mean, variance


def group_norm(
    x: np.ndarray, scale: Any, bias: Any, *, epsilon: float, groups: int = 0, data_format: str = "NCHW"
) -> tuple[np.ndarray, ...]:
    axis = -1 if data_format.endswith("C") else 1
    first = np.moveaxis(x, axis, 1)
    grouped = first.reshape(len(x), groups or first.shape[1], -1)
    result, mean, variance = layer_norm(grouped, None, None, epsilon=epsilon, begin_norm_axis=2)
    result = np.moveaxis(result.reshape(first.shape), 1, -1)
    result = result * (1 if scale is None else scale) + (0 if bias is None else bias)
    return np.moveaxis(result, -1, axis), mean, variance


LAYER_NORM = Rewrite(
    "layer_norm",
    ("paddle::layer_norm",),
    lower_layer_norm,
    "LayerNormalization, or the form that 8.5 fuses",
    layer_norm,
)
GROUP_NORM = Rewrite(
    "group_norm",
    ("paddle::group_norm", "paddle::instance_norm"),
    lower_group_norm,
    "means, in FP32",
    group_norm,
)
