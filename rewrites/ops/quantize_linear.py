"""quantize_linear and dequantize_linear as Q/DQ nodes.

x ─ quantize ─ dequantize     →    QuantizeLinear ─ DequantizeLinear
stored integers ─ dequantize  →    float weights ─ QuantizeLinear ─ DequantizeLinear, which every target takes
only_observer                 →    nothing
any other bit width           →    the same rounding in float arithmetic

Paddle's scale is the largest magnitude; ONNX's is the size of one step.
"""

from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value

_TINY = 1e-30
"""Paddle's stand-in for a scale of zero, which TensorRT refuses too."""


def _step(b: Builder, op: Op) -> tuple[Value, Value]:
    """The step as Q/DQ takes it, and shaped to broadcast."""
    x, scale, axis = *op.inputs[:2], op.attrs["quant_axis"]
    step = b.maximum(scale.astype(np.float32), _TINY) / _range(op.attrs)[1]
    if axis < 0:
        return step.reshape(-1)[0], step.reshape(-1)[0]
    return step.reshape(-1), step.reshape(-1, *[1] * (x.ndim - 1 - axis))


def _range(attrs: dict[str, Any]) -> tuple[int, int]:
    top = attrs.get("qmax", 2 ** (attrs["bit_length"] - 1) - 1)
    return -top - (attrs["round_type"] == 0), top


def _through(b: Builder, op: Op, kind: str, x: Value) -> Value:
    step, axis = _step(b, op)[0], op.attrs["quant_axis"]
    return b.op(kind, x, step, b.full(step.dims, 0, np.int8), **({"axis": axis} if axis >= 0 else {}))


def _is_int8(op: Op) -> bool:
    return _range(op.attrs)[1] == 127 and op.inputs[1].const is not None


def lower_quantize(b: Builder, op: Op) -> Value:
    x = op.inputs[0]
    if op.attrs["only_observer"]:
        return x
    (low, high), step = _range(op.attrs), _step(b, op)[1]
    if _is_int8(op):
        clipped = x if low == -128 else b.maximum(x, step * low)
        return _through(b, op, "QuantizeLinear", clipped.astype(np.float32)).astype(x.dtype)
    return b.op("Round", x / step).clip(low, high)


def lower_dequantize(b: Builder, op: Op) -> Value:
    x = op.inputs[0]
    if op.attrs["only_observer"]:
        return x.astype(op.inputs[1].dtype)
    if _is_int8(op) and (cast := x.made_by("Cast")) and cast.inputs[0].made_by("QuantizeLinear"):
        return _through(b, op, "DequantizeLinear", cast.inputs[0]).astype(op.inputs[1].dtype)
    real = x.astype(np.float32) * _step(b, op)[1]
    if _is_int8(op) and real.const is not None:
        real = _through(b, op, "DequantizeLinear", _through(b, op, "QuantizeLinear", real))
    return real.astype(op.inputs[1].dtype)


def _along(scale: np.ndarray, rank: int, axis: int) -> np.ndarray:
    return scale.ravel()[0] if axis < 0 else scale.reshape(-1, *[1] * (rank - 1 - axis))


def quantize(x: np.ndarray, scale: np.ndarray, *_: Any, **attrs: Any) -> np.ndarray:
    if attrs["only_observer"]:
        return x
    low, high = _range(attrs)
    steps = x * (high / np.maximum(_along(scale, x.ndim, attrs["quant_axis"]), _TINY))
    return (np.trunc(steps + np.copysign(0.5, steps)) if attrs["round_type"] else steps.round()).clip(
        low, high
    )


def dequantize(x: np.ndarray, scale: np.ndarray, *_: Any, **attrs: Any) -> np.ndarray:
    real = x.astype(scale.dtype)
    return (
        real
        if attrs["only_observer"]
        else real * _along(scale, x.ndim, attrs["quant_axis"]) / _range(attrs)[1]
    )


QUANTIZE_LINEAR = Rewrite(
    "quantize_linear", ("paddle::quantize_linear",), lower_quantize, "QuantizeLinear", quantize
)
DEQUANTIZE_LINEAR = Rewrite(
    "dequantize_linear", ("paddle::dequantize_linear",), lower_dequantize, "DequantizeLinear", dequantize
)
