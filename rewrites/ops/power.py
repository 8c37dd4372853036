"""pow and elementwise_pow. TensorRT's Pow takes no integers, and FP32 would round them.

floats      →    Pow
integers    →    repeated squaring
"""

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import by_signature

_EXPONENT_BITS = 6
"""Any larger power of 2 overflows int64."""


def lower(b: Builder, x: Value, y: Value | float) -> Value:
    if x.dtype.kind == "f":
        return b.op("Pow", x, b.value(y, x.dtype))
    rest, result = b.value(y, x.dtype), b.full(x.dims, 1, x.dtype)
    for _ in range(_EXPONENT_BITS):
        result = b.where(rest > rest / 2 * 2, result * x, result)
        rest, x = rest / 2, x * x
    return result


POWER = by_signature(
    "pow elementwise_pow", "Pow, or products of integers", lower, lambda x, y: x ** np.asarray(y, x.dtype)
)
