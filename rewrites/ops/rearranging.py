"""Ops that add, drop, reverse, rotate or repeat axes."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.dims import static
from ..core.value import END, Value
from .signature import by_signature, known, numbers


def _squeezed_axes(shape: Sequence[Any], listed: list[int]) -> tuple[int, ...]:
    """An axis of another size than 1 stays. A dynamic one goes only if it is listed."""
    if not (listed and shape):
        return tuple(axis for axis, size in enumerate(shape) if size == 1)
    return tuple({axis % len(shape) for axis in listed if shape[axis] == 1 or isinstance(shape[axis], str)})


def _unsqueezed(x: Any, axes: list[int]) -> Any:
    """Each axis counts in the result of the one before."""
    for axis in axes:
        x = x[(*[slice(None)] * (axis % (x.ndim + 1)), None)]
    return x


def _expand(b: Builder, x: Value, shape: Any) -> Value:
    """A size of -1 keeps the axis as it is."""
    return x.expand(*(1 if size.const is not None and size.const < 0 else size for size in b.scalars(shape)))


def _expand_reference(x: np.ndarray, shape: Any) -> np.ndarray:
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(map(abs, numbers(shape)))))


def _tile(b: Builder, x: Value, repeats: Any) -> Value:
    counts = b.scalars(repeats)
    x = x.unsqueeze(*range(len(counts) - x.ndim))
    return b.op("Tile", x, b.vector([*[1] * (x.ndim - len(counts)), *counts])) if counts else x


def _flip(b: Builder, x: Value, axis: Sequence[int] = ()) -> Value:
    return reduce(lambda y, each: y.slice(each, -1, -END, -1), axis if x.ndim else (), x)


def _roll(b: Builder, x: Value, shifts: Any, axis: Sequence[int] = ()) -> Value:
    y = x if axis else x.reshape(-1)
    for shift, each in zip(b.scalars(shifts), axis or [0]):
        size = y.dim(each)
        cut = shift / size * size - shift
        cut = b.where(cut < 0, cut + size, cut)
        # TensorRT 8.5 can join slices of a dynamic shape at the wrong places.
        if cut.const is None or (cut.const != 0 and static(y.shape[1:]) is None):
            places = b.arange(size) + cut
            y = y.take(b.where(places < size, places, places - size), each)
        else:
            y = b.concat([y.slice(each, cut), y.slice(each, 0, cut)], each)
    return y if axis else y.reshape(*x.dims)


def _unbind(b: Builder, x: Value, axis: int, **_: Any) -> list[Value]:
    return [x.take(n, axis) for n in range(b.fixed(x, axis, "the axis that it takes apart"))]


def _repeat(b: Builder, x: Value, repeats: int, axis: int, **_: Any) -> Value:
    return x.take(b.arange(x.dim(axis) * repeats) / repeats, axis)


def _broadcast(b: Builder, xs: list[Value]) -> list[Value]:
    return [reduce(lambda y, other: y.expand(*other.dims), xs, x) for x in xs]


REARRANGING = (
    by_signature(
        "squeeze",
        "Squeeze",
        lambda b, x, axes: x.squeeze(*_squeezed_axes(x.shape, known(b, axes))),
        lambda x, axes: x.squeeze(_squeezed_axes(x.shape, numbers(axes))),
    ),
    by_signature(
        "unsqueeze",
        "Unsqueeze",
        lambda b, x, axes: _unsqueezed(x, known(b, axes)),
        lambda x, axes: _unsqueezed(x, numbers(axes)),
    ),
    by_signature(
        "transpose",
        "Transpose",
        lambda b, x, perm=(): x.transpose(*(axis % x.ndim for axis in perm)) if perm else x,
        lambda x, perm=(): x.transpose(perm),
    ),
    by_signature(
        "expand_as",
        "Expand",
        lambda b, x, like, target_shape=(): x.expand(*(target_shape if like is None else like.dims)),
        lambda x, like, target_shape=(): np.broadcast_to(x, target_shape if like is None else like.shape),
    ),
    by_signature("tile", "Tile", _tile, lambda x, repeats: np.tile(x, numbers(repeats))),
    by_signature("expand", "Expand", _expand, _expand_reference),
    by_signature(
        "legacy_reshape",
        "Reshape",
        lambda b, x, shape: x.reshape(*b.scalars(shape)),
        lambda x, shape: x.reshape([size or x.shape[n] for n, size in enumerate(numbers(shape))]),
    ),
    by_signature("flip", "Slice", _flip, lambda x, axis=(): np.flip(x, axis if x.ndim else ())),
    by_signature(
        "roll",
        "slices and Concat, or Gather",
        _roll,
        lambda x, shifts, axis=None: np.roll(x, numbers(shifts), axis),
    ),
    by_signature(
        "unbind unstack", "Gather", _unbind, lambda x, axis, **_: [*map(np.asarray, np.moveaxis(x, axis, 0))]
    ),
    by_signature(
        "repeat_interleave", "Gather", _repeat, lambda x, repeats, axis, **_: x.repeat(repeats, axis)
    ),
    by_signature("broadcast_tensors", "Expand", _broadcast, lambda xs: list(np.broadcast_arrays(*xs))),
)
