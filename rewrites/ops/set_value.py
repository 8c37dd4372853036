"""set_value, which is x[start:end:step, …] = value.

constant bounds, steps of 1    →    Concat(x[:start], value, x[end:]) on each axis
any other bounds               →    Where(the place is written, the value gathered to that place, x)

The second form is a scatter seen from its destination, so its shapes are fixed whatever the bounds are.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from ..padding.intervals import Interval, interval
from ..padding.markers import is_padded, untrim
from .signature import numbers


def lower(b: Builder, op: Op) -> Value:
    x, *given, starts, ends, steps = op.operands
    value = given[0] if given else b.constant(_listed(op.attrs["values"], op.attrs.get("shape", ())), x.dtype)
    layout = _layout(x.ndim, op.attrs.get("decrease_axes", ()), op.attrs.get("none_axes", ()))
    value = _aligned((value if is_padded(x) else untrim(b, value)[0]).astype(x.dtype), layout, x.ndim)
    bounds = zip(op.attrs.get("axes", ()), *map(b.scalars, (starts, ends, steps)))
    cuts = {axis % x.ndim: interval(b, x.dim(axis), *rest) for axis, *rest in bounds}
    if any(cut.length.const == 0 for cut in cuts.values()):
        return x
    plain = all(part.const is not None for cut in cuts.values() for part in cut)
    if plain and all(cut.step.const == 1 for cut in cuts.values()):
        return _splice(b, x, value, list(cuts.items()))
    return _select(b, x, value, cuts)


def _splice(b: Builder, x: Value, value: Value, cuts: list[tuple[int, Interval]]) -> Value:
    if not cuts:
        return value.expand(*x.dims)
    (axis, (first, _, length)), *rest = cuts
    middle = _splice(b, x.slice(axis, first, first + length), value, rest)
    return b.concat([x.slice(axis, 0, first), middle, x.slice(axis, first + length)], axis)


def _select(b: Builder, x: Value, value: Value, cuts: dict[int, Interval]) -> Value:
    written = b.constant(True)
    for axis, (first, step, length) in cuts.items():
        distance = b.arange(x.dim(axis)) - first
        turn = distance / step
        hit = (turn * step).equals(distance) & (turn >= 0) & (turn < length)
        written = written & hit.unsqueeze(*range(1, x.ndim - axis))
        if value.shape[axis] != 1:
            value = value.take(turn.clip(0, value.dim(axis) - 1), axis)
    # Where would stretch an axis of 1 to the value's size, and Paddle refuses such an input.
    sizes = [new if isinstance(new, int) and new > 1 else own for new, own in zip(value.shape, x.dims)]
    stretches = any(isinstance(new, int) and isinstance(own, str) for new, own in zip(sizes, x.shape))
    return b.where(written, value, x.reshape(*sizes) if stretches else x)


def _aligned(value: Value, layout: list[int | None], rank: int) -> Value:
    """The value with one axis for each of x's."""
    layout = [None] * (value.ndim - len(layout)) + layout[max(len(layout) - value.ndim, 0) :]
    value = value.squeeze(*(place for place, axis in enumerate(layout) if axis is None))
    return value.unsqueeze(*(axis for axis in range(rank) if axis not in layout))


def _layout(rank: int, decrease_axes: Sequence[int], none_axes: Sequence[int]) -> list[int | None]:
    """The axes of x as the value meets them: without the decreased ones, and with None for each new one."""
    layout: list[int | None] = []
    for axis in range(rank):
        layout += [None] * list(none_axes).count(axis) + [axis] * (axis not in decrease_axes)
    return layout + [None for axis in none_axes if axis >= rank]


def _listed(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    return values.reshape(shape if values.size > 1 else ())


def reference(
    x: np.ndarray,
    *operands: Any,
    axes: Sequence[int] = (),
    decrease_axes: Sequence[int] = (),
    none_axes: Sequence[int] = (),
    shape: Sequence[int] = (),
    values: np.ndarray | None = None,
) -> np.ndarray:
    out = x.copy()
    index: list[Any] = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, *map(numbers, operands[-3:])):
        index[axis] = slice(*bounds)
    region = out[(*index, ...)]
    if region.size:
        seen = np.empty(
            [1 if a is None else region.shape[a] for a in _layout(x.ndim, decrease_axes, none_axes)], x.dtype
        )
        seen[...] = operands[0] if values is None else _listed(values, shape)
        region[...] = seen.reshape(region.shape)
    return out


SET_VALUE = Rewrite(
    "set_value",
    (
        "paddle::set_value",
        "paddle::set_value_",
        "paddle::set_value_with_tensor",
        "paddle::set_value_with_tensor_",
    ),
    lower,
    "slices and concats, or a masked gather",
    reference,
)
