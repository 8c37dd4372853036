"""scale, in the tensor's own type. The stock exporter goes through FP32, which rounds large integers.

x ─ scale(factor, bias)    →    x · factor + bias,  or  (x + bias) · factor
"""

from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def _scaled(x: Any, factor: Any, bias: float, bias_after_scale: int) -> Any:
    shift = np.array(bias).astype(x.dtype)
    return x * factor + shift if bias_after_scale else (x + shift) * factor


def lower(b: Builder, op: Op) -> Value:
    x, factor = op.inputs
    number = x.astype(np.int32) if x.dtype == bool else x
    factor = factor.reshape().astype(number.dtype)
    return _scaled(number, factor, op.attrs["bias"], op.attrs["bias_after_scale"]).astype(x.dtype)


def reference(x: np.ndarray, factor: np.ndarray, *, bias: float, bias_after_scale: int) -> np.ndarray:
    return np.asarray(_scaled(x, factor.reshape(()).astype(x.dtype), bias, bias_after_scale))


SCALE = Rewrite("scale", ("paddle::scale", "paddle::scale_"), lower, "Mul and Add", reference)
