"""argsort, which also gives the sorted values.

floats                      →    topk of the whole axis
integers, or a stable sort  →    ranks counted by comparing all pairs, since TopK may swap equals
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Declined
from ..core.value import Op, Type, Value
from ..padding.markers import is_padded
from .signature import by_signature, moved
from .topk import lower as top_k
from .topk import sorted_places

_MOST_COMPARED = 4096


def lower(b: Builder, x: Value, axis: int, descending: int, stable: int = 0) -> list[Value]:
    if x.ndim == 0:
        return [x, b.constant(0, np.int64)]
    if not stable and (x.dtype.kind == "f" or is_padded(x) or b.largest(x, axis) > _MOST_COMPARED):
        inputs, results = [x, b.value(x.dim(axis), np.int64)], [Type(None, None)] * 2
        return top_k(b, Op("paddle::topk", inputs, {"axis": axis, "largest": descending}, results))
    if b.largest(x, axis) > _MOST_COMPARED:
        raise Declined(f"a stable sort takes at most {_MOST_COMPARED} elements")
    rows, serials = moved(x, axis, -1), b.arange(x.dim(axis))
    own, other = rows[..., None], rows[..., None, :]
    ahead = (other > own if descending else other < own) | (other.equals(own) & (serials < serials[:, None]))
    ranks = ahead.astype(np.int64).sum(-1)
    places = b.op("ScatterElements", ranks, ranks, serials.expand(*rows.dims), axis=x.ndim - 1)
    return [moved(part, -1, axis) for part in (rows.take_along(places, -1), places)]


def reference(x: np.ndarray, axis: int, descending: int, stable: int = 0) -> tuple[np.ndarray, np.ndarray]:
    if x.ndim == 0:
        return x, np.array(0)
    places = sorted_places(x, axis, descending)
    return np.take_along_axis(x, places, axis), places


ARGSORT = by_signature("argsort", "TopK, or counted ranks", lower, reference)
