"""gelu, in the two spellings that TensorRT recognises and fuses.

exact          →    x · (Erf(x / √2) + 1) · 0.5
approximate    →    x · (Tanh(√(2/π) · (x + 0.044715 x³)) + 1) · 0.5
"""

import math

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value

_CUBE, _SLOPE = 0.044715, math.sqrt(2 / math.pi)


def lower(b: Builder, op: Op) -> Value:
    (x,) = op.inputs
    if op.attrs["approximate"]:
        gate = b.op("Tanh", (x + b.elementwise("Pow", x, 3) * _CUBE) * _SLOPE)
    else:
        gate = b.op("Erf", x / math.sqrt(2))
    return x * (gate + 1) * 0.5


def reference(x: np.ndarray, *, approximate: int) -> np.ndarray:
    gate = (
        np.tanh(_SLOPE * (x + _CUBE * x**3))
        if approximate
        else np.vectorize(math.erf, [x.dtype])(x / math.sqrt(2))
    )
    return x * (gate + 1) * 0.5


GELU = Rewrite("gelu", ("paddle::gelu",), lower, "the Erf or Tanh form that TensorRT fuses", reference)
