"""gather, whose index may be a column [N, 1]. The stock exporter keeps that second axis in the result.

x, index    →    Gather(x, index as a vector)
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Declined, Rewrite
from ..core.value import Op, Value


def lower(b: Builder, op: Op) -> Value:
    x, index, axis = op.inputs
    if axis.const is None:
        raise Declined("its axis is computed at run time")
    return x.take(index[:, 0] if index.ndim == 2 else index, int(axis.const.item()))


def reference(x: np.ndarray, index: np.ndarray, axis: np.ndarray) -> np.ndarray:
    return x.take(index[:, 0] if index.ndim == 2 else index, int(axis.item()))


GATHER = Rewrite("gather", ("paddle::gather",), lower, "Gather", reference)
