"""cumsum. The stock exporter drops `exclusive` and `reverse`, and rounds large integers.

x, axis    →    CumSum
"""

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import by_signature, known


def lower(b: Builder, x: Value, axis: Value, flatten: int, exclusive: int, reverse: int) -> Value:
    x = x.reshape(-1) if flatten else x
    if x.ndim == 0:
        return x
    along = b.constant(known(b, axis)[0] % x.ndim, np.int64)
    return b.op("CumSum", x, along, exclusive=exclusive, reverse=reverse)


def reference(x: np.ndarray, axis: np.ndarray, flatten: int, exclusive: int, reverse: int) -> np.ndarray:
    x, along = x.ravel() if flatten else x, int(axis.item())
    if x.ndim == 0:
        return x
    rows = np.moveaxis(x, along, 0)[:: -1 if reverse else 1]
    rows = np.concatenate([np.zeros_like(rows[:1]), rows[:-1]]) if exclusive else rows
    return np.moveaxis(rows.cumsum(0, x.dtype)[:: -1 if reverse else 1], 0, along)


CUMSUM = by_signature("cumsum", "CumSum, or shifted sums", lower, reference)
