"""Negative indices. TensorRT 8 reads them as outside the tensor, and later releases promise no better.

Gather(x, i)    →    Gather(x, i < 0 ? i + size : i),  and the same for the other gathers and scatters
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from ..padding.markers import is_padded

_KEEPS_SIGN = (
    "Cast",
    "Expand",
    "Gather",
    "GatherElements",
    "Reshape",
    "Slice",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
)
_DEPTH = 12


def count_from_the_front(b: Builder, op: Op) -> Value | None:
    x, indices, *rest = op.inputs
    if is_padded(indices) or _never_negative(indices, _DEPTH):
        return None
    if op.type.endswith("ND"):
        first = op.attrs.get("batch_dims", 0)
        size = b.vector(x.dims[first : first + b.fixed(indices, -1, "the length of an index")])
    else:
        size = b.value(x.dim(op.attrs.get("axis", 0)), np.int64)
    wrapped = b.where(indices < 0, indices + size.astype(indices.dtype), indices)
    return b.op(op.type, x, b.maximum(wrapped, 0), *rest, **op.attrs)


def _never_negative(x: Value, depth: int) -> bool:
    if x.const is not None:
        return bool((x.const >= 0).all())
    if (op := x.producer) is None or depth == 0:
        return False
    if op.type in ("ArgMax", "ArgMin", "Shape") or (op.type == "TopK" and x.dtype.kind == "i"):
        return True
    if op.type == "Max":
        return any(_never_negative(y, depth - 1) for y in op.inputs)
    if op.type == "Min":  # a clip to [0, size - 1]
        return _never_negative(op.inputs[0], depth - 1) and (
            op.inputs[1].const is None or op.inputs[1].const.min() >= 0
        )
    if op.type in ("Add", "Concat", "Div", "Mul"):
        return all(_never_negative(y, depth - 1) for y in op.inputs)
    if op.type == "Range":
        return all(_never_negative(y, depth - 1) for y in op.inputs[::2])
    return op.type in _KEEPS_SIGN and _never_negative(op.inputs[0], depth - 1)


NEGATIVE_INDICES = Rewrite(
    "negative_indices",
    ("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"),
    count_from_the_front,
    "indices that count from the front",
)
