"""topk, with the constant K that TensorRT needs.

a constant k              →    TopK, in turns if k passes the target's limit
k known only at run time  →    TopK of the largest k that can come, cut to the true one
"""

import numpy as np

from ..core.builder import LOWEST, Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from ..padding.markers import trim, untrim


def lower(b: Builder, op: Op) -> list[Value]:
    x, k = op.inputs
    if x.ndim == 0:
        return [x, b.constant(0, np.int64)]
    (padded, sizes), k, axis = untrim(b, x), k.reshape().astype(np.int64), op.attrs["axis"] % x.ndim
    order = list(range(x.ndim))
    order[axis], order[-1] = order[-1], order[axis]
    rows = padded.transpose(*order)
    keys = rows.astype(np.float32) if rows.dtype.kind != "f" else rows
    keys = keys if op.attrs["largest"] else -keys
    if axis in sizes:
        keys = b.where(b.arange(keys.dim(-1)) < sizes[axis], b.maximum(keys, LOWEST), -np.inf)
    bound = b.largest_value(k) if k.const is None else k.const
    most = b.largest(rows, -1) if bound is None or k.varies else int(bound)
    if isinstance(keys.shape[-1], str) or keys.shape[-1] < most:
        # TensorRT wants K elements at every shape of the profile.
        keys = b.concat([keys, b.full([*keys.dims[:-1], most], -np.inf, keys.dtype)], -1)
    top, places = b.top_k(keys, max(most, 1))
    if rows.dtype.kind == "f":
        values = top if op.attrs["largest"] else -top
    else:
        values = rows.take_along(b.minimum(places, rows.dim(-1) - 1), -1)
    count = b.bounded(k.clip(0, most), most) if k.varies else k
    return [trim(b, part.transpose(*order), {**sizes, axis: count}) for part in (values, places)]


def sorted_places(x: np.ndarray, axis: int, descending: int) -> np.ndarray:
    """Equal elements keep their order. Negating an unsigned integer would wrap."""
    keys = x if not descending else -x if x.dtype.kind == "f" else ~x
    return np.argsort(keys, axis, kind="stable")


def reference(
    x: np.ndarray, k: np.ndarray, *, axis: int, largest: int, sorted: int
) -> tuple[np.ndarray, np.ndarray]:
    if x.ndim == 0:
        return x, np.array(0)
    places = sorted_places(x, axis, largest).take(range(int(k.item())), axis)
    return np.take_along_axis(x, places, axis), places


TOPK = Rewrite("topk", ("paddle::topk",), lower, "TopK with a constant K", reference)
