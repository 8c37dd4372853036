"""prelu as PRelu, with the slopes shaped so that they broadcast along the right axes.

all        →    one slope
channel    →    [C, 1, …, 1] for NCHW, [C] for NHWC
element    →    the shape of one sample
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def _slope_shape(shape: Sequence[Any], mode: str, data_format: str) -> list[Any]:
    wanted = [1] * len(shape)
    if mode == "element":
        wanted[1:] = shape[1:]
    elif mode == "channel":
        wanted[1 if data_format == "NCHW" and len(shape) > 1 else -1] = -1
    return wanted


def lower(b: Builder, op: Op) -> Value:
    x, slope = op.inputs
    return b.op("PRelu", x, slope.reshape(*_slope_shape(x.dims, op.attrs["mode"], op.attrs["data_format"])))


def reference(x: np.ndarray, slope: np.ndarray, *, data_format: str, mode: str) -> np.ndarray:
    return np.where(x > 0, x, x * slope.reshape(_slope_shape(x.shape, mode, data_format)))


PRELU = Rewrite("prelu", ("paddle::prelu",), lower, "PRelu", reference)
