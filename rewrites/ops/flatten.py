"""flatten as Reshape. Export turns the legacy flatten and flatten2 into this op.

x [a, b, c, d] ─ flatten(1, 2)    →    Reshape [a, b·c, d]
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def _flattened(dims: Sequence[Any], start_axis: int, stop_axis: int) -> list[Any]:
    start, stop = start_axis % max(len(dims), 1), stop_axis % max(len(dims), 1) + 1
    return [*dims[:start], math.prod(dims[start:stop]), *dims[stop:]]


def lower(b: Builder, op: Op) -> Value:
    (x,) = op.inputs
    return x.reshape(*_flattened(x.dims, op.attrs["start_axis"], op.attrs["stop_axis"]))


def reference(x: np.ndarray, *, start_axis: int, stop_axis: int) -> np.ndarray:
    return x.reshape(_flattened(x.shape, start_axis, stop_axis))


FLATTEN = Rewrite("flatten", ("paddle::flatten", "paddle::flatten_"), lower, "Reshape", reference)
