"""log_softmax. Paddle's CPU kernel lets no logit lie more than 64 below the largest, and so do we.

x    →    LogSoftmax(Max(x − ReduceMax(x), −64))
"""

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import by_signature

_FLOOR = -64


def lower(b: Builder, x: Value, axis: int) -> Value:
    if x.ndim == 0:
        return b.constant(0, x.dtype)
    return b.op("LogSoftmax", b.maximum(x - x.max(axis, keepdims=True), _FLOOR), axis=axis)


def reference(x: np.ndarray, axis: int) -> np.ndarray:
    shifted = np.maximum(x - x.max(axis, keepdims=True), x.dtype.type(_FLOOR))
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


LOG_SOFTMAX = by_signature("log_softmax", "LogSoftmax", lower, reference)
