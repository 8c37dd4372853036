"""full_batch_size_like, which legacy programs call fill_constant_batch_size_like.

x    →    Expand(value, the given shape with one dimension taken from x)
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def lower(b: Builder, op: Op) -> Value:
    shape = list(op.attrs["shape"])
    shape[op.attrs["output_dim_idx"]] = op.inputs[0].dim(op.attrs["input_dim_idx"])
    return b.full(shape, op.attrs["value"].astype(op.attrs["dtype"]), None)


def reference(
    x: np.ndarray, *, shape: Sequence[int], dtype: str, value: Any, input_dim_idx: int, output_dim_idx: int
) -> np.ndarray:
    shape = list(shape)
    shape[output_dim_idx] = x.shape[input_dim_idx]
    return np.full(shape, value.astype(dtype))


FULL_BATCH_SIZE_LIKE = Rewrite(
    "full_batch_size_like", ("paddle::full_batch_size_like",), lower, "Expand", reference
)
