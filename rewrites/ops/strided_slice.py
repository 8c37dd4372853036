"""slice and strided_slice, one axis at a time.

constant bounds, or bounds from shapes    →    Slice
a decreased axis                          →    Gather of one place
bounds from input elements                →    Gather at the axis's full size, and the true size beside it
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from ..padding.intervals import cut, within_int32
from ..padding.markers import untrim
from .signature import numbers


def lower(b: Builder, op: Op) -> Value:
    x, *bounds = op.operands
    starts, ends, *given = map(b.scalars, bounds)
    steps = given[0] if given else [b.constant(1, np.int64)] * len(starts)
    axes = [axis % x.ndim for axis in op.attrs.get("axes", [])]
    decreased = {axis % x.ndim for axis in op.attrs.get("decrease_axis", [])}
    for axis, start, end, step in sorted(zip(axes, starts, ends, steps), key=lambda cut: -cut[0]):
        x = _pick(b, x, axis, start) if axis in decreased else cut(b, x, axis, start, end, step)
    for axis in sorted(decreased - set(axes), reverse=True):
        x = x.squeeze(axis - sum(gone < axis for gone in decreased.intersection(axes)))
    return x


def _pick(b: Builder, x: Value, axis: int, place: Value) -> Value:
    padded, sizes = untrim(b, x)
    size, place = sizes.get(axis, padded.dim(axis)), within_int32(b, place)
    return x.take(b.where(place < 0, b.maximum(place + size, 0), place), axis)


def reference(
    x: np.ndarray, *bounds: Any, axes: Sequence[int] = (), decrease_axis: Sequence[int] = (), **_: Any
) -> np.ndarray:
    index = [slice(None)] * x.ndim
    for axis, start, end, *step in zip(axes, *map(numbers, bounds)):
        last = axis in decrease_axis and (start, end) == (-1, 0)
        index[axis] = slice(start, None if last else end, *step)
    return x[tuple(index)].squeeze(tuple(decrease_axis))


STRIDED_SLICE = Rewrite(
    "strided_slice", ("paddle::slice", "paddle::strided_slice"), lower, "Slice or Gather", reference
)
