"""Ops that move the elements of a padded tensor, or whose own size comes from input elements."""

import math
from typing import Any

import numpy as np

from ..core import dims
from ..core.builder import Builder
from ..core.inference import elements
from ..core.rewrite import Declined
from ..core.value import Op, Size, Value
from .arithmetic import align
from .intervals import cut
from .markers import trim, untrim


def shape(b: Builder, op: Op) -> Value:
    x, sizes = untrim(b, op.inputs[0])
    listed = [sizes.get(axis, x.dim(axis)) for axis in range(x.ndim)]
    if op.type == "Size":
        return b.value(math.prod(listed), np.int64)
    return b.vector(listed[op.attrs.get("start") : op.attrs.get("end")])


def transpose(b: Builder, op: Op) -> Value:
    x, sizes = untrim(b, op.inputs[0])
    perm = op.attrs.get("perm") or list(range(x.ndim))[::-1]
    return trim(b, x.transpose(*perm), {perm.index(axis): size for axis, size in sizes.items()})


def unsqueeze(b: Builder, op: Op) -> Value:
    x, sizes = untrim(b, op.inputs[0])
    result = x.unsqueeze(*(added := op.inputs[1].const.tolist()))
    old_axes = [axis for axis in range(result.ndim) if axis not in {a % result.ndim for a in added}]
    return trim(b, result, {old_axes[axis]: size for axis, size in sizes.items()})


def squeeze(b: Builder, op: Op) -> Value:
    if len(op.inputs) == 1:
        raise Declined("which axes it drops depends on the inputs' elements")
    x = op.inputs[0]
    for axis in sorted((axis % x.ndim for axis in op.inputs[1].const.tolist()), reverse=True):
        x = x.take(0, axis)
    return x


def reshape(b: Builder, op: Op) -> Value:
    """One padded axis may be merged with, or split into, the axes after it."""
    (x, sizes), old = untrim(b, op.inputs[0]), op.inputs[0].shape
    new: tuple[Any, ...] = op.results[0].shape or ()
    if not new and x.ndim:
        return x[(0,) * x.ndim]
    if len(sizes) == 1:
        ((axis, size),) = sizes.items()
        for place, dim in enumerate(new):
            before, after = new[:place], dims.static(new[place + 1 :])
            if isinstance(dim, int) or after is None or None in before:
                continue
            if dims.product(before) == dims.product(old[:axis]) and all(
                isinstance(n, int) or n in old for n in before
            ):
                leading = [n if isinstance(n, int) else x.dim(old.index(n)) for n in before]
                count = size * math.prod(x.dims[axis + 1 :]) / math.prod(after)
                return trim(b, x.reshape(*leading, -1, *after), {place: count})
    raise Declined("it reshapes across an axis whose length depends on the inputs' elements")


def expand(b: Builder, op: Op) -> Value:
    wanted = b.scalars(op.inputs[1])
    x = op.inputs[0].unsqueeze(*range(len(wanted) - op.inputs[0].ndim))
    lengths = untrim(b, x)[1]
    for axis, size in enumerate(wanted, x.ndim - len(wanted)):
        if axis in lengths and size.const != 1 and elements(size) != elements(lengths[axis]):
            # A true length of 1 is repeated.
            places = b.arange(b.where(size.equals(1), lengths[axis], size))
            x = x.take(b.minimum(places, lengths[axis] - 1), axis)
    x, sizes = untrim(b, x)
    rooms: list[Size] = []
    for axis, size in enumerate(wanted, x.ndim - len(wanted)):
        if x.shape[axis] != 1 or axis in sizes:
            rooms.append(1)
        elif size.varies:
            rooms.append(room_for(b, size))
            sizes[axis] = size
        else:
            rooms.append(size)
    return trim(b, x.expand(*rooms), sizes)


def pad(b: Builder, op: Op) -> Value:
    (x, sizes), amounts = untrim(b, op.inputs[0]), b.scalars(op.inputs[1])
    if op.inputs[1].varies or any(n.const != 0 for axis in sizes for n in amounts[axis :: x.ndim]):
        raise Declined("Pad cannot change an axis whose length depends on the inputs' elements")
    return trim(b, b.op("Pad", x, *op.inputs[1:], **op.attrs), sizes)


def tile(b: Builder, op: Op) -> Value:
    x = op.inputs[0]
    for axis, times in enumerate(b.scalars(op.inputs[1])):
        if times.const != 1:
            size = b.value(x.dim(axis), np.int64)
            places = b.arange(size * times)
            x = x.take(places - places / size * size, axis)
    return x


def count_up(b: Builder, op: Op) -> Value:
    start, stop, step = op.inputs
    steps = b.op("Ceil", (stop - start).astype(np.float32) / step.astype(np.float32))
    count = b.maximum(steps, 0).astype(np.int64)
    return trim(b, b.arange(room_for(b, count), start.dtype) * step + start, {0: count})


def room_for(b: Builder, size: Value) -> int:
    if (bound := b.largest_value(size)) is None:
        raise Declined("its size comes from the inputs' elements, and has no bound")
    room = max(int(bound), 1)
    b.limit(size > room, f"a size passes its bound of {room}")
    return room


def slices(b: Builder, op: Op) -> Value:
    x, starts, ends = op.inputs[0], b.scalars(op.inputs[1]), b.scalars(op.inputs[2])
    axes, steps = [*op.inputs, None, None][3:5]
    steps = [b.constant(1, np.int64)] * len(starts) if steps is None else b.scalars(steps)
    for axis, *bounds in zip(
        range(len(starts)) if axes is None else axes.const.tolist(), starts, ends, steps
    ):
        x = cut(b, x, axis % x.ndim, *bounds)
    return x


def split(b: Builder, op: Op) -> list[Value]:
    x, axis = op.inputs[0], op.attrs.get("axis", 0)
    lengths = (
        b.scalars(op.inputs[1])
        if op.inputs[1:]
        else [b.value(x.dim(axis)) / len(op.results)] * len(op.results)
    )
    ends = np.cumsum(np.array([b.constant(0, np.int64), *lengths], object))
    return [x.slice(axis, start, end) for start, end in zip(ends, ends[1:])]  # noqa: RUF007


def concat(b: Builder, op: Op) -> Value:
    """Along a padded axis, each part's real elements close up on those of the part before."""
    axis = op.attrs["axis"] % op.inputs[0].ndim
    parts, sizes = align(b, op.inputs, skip=axis - op.inputs[0].ndim)
    joined = b.concat(parts, axis)
    lengths = [b.value(x.dim(axis), np.int64) for x in op.inputs]
    if not any(length.varies for length in lengths):
        return trim(b, joined, sizes)
    source = places = b.arange(joined.dim(axis))
    end = b.constant(0, np.int64)
    for part, length in zip(parts[:-1], lengths):
        end = end + length
        source = source + b.where(places >= end, part.dim(axis) - length, 0)
    closed = joined.take(b.minimum(source, joined.dim(axis) - 1), axis)
    return trim(b, closed, {**sizes, axis: end + lengths[-1]})


def gather(b: Builder, op: Op) -> Value:
    (x, sizes), (indices, index_sizes) = (untrim(b, each) for each in op.inputs)
    axis = op.attrs.get("axis", 0) % x.ndim
    indices = _in_range(b, indices, sizes.get(axis, x.dim(axis)), x.dim(axis))
    if op.type == "GatherElements":
        return trim(b, b.op(op.type, x, indices, **op.attrs), index_sizes)
    kept = {a if a < axis else a + indices.ndim - 1: size for a, size in sizes.items() if a != axis}
    return trim(b, x.take(indices, axis), kept | {axis + a: size for a, size in index_sizes.items()})


def gather_nd(b: Builder, op: Op) -> Value:
    (x, sizes), (indices, index_sizes) = (untrim(b, each) for each in op.inputs)
    depth = b.fixed(op.inputs[1], -1, "the length of an index")
    if op.attrs.get("batch_dims"):
        raise Declined("it has batch dimensions, and a length that depends on the inputs' elements")
    true_sizes = b.vector([sizes.get(axis, x.dim(axis)) for axis in range(depth)])
    result = b.op("GatherND", x, _in_range(b, indices, true_sizes, b.vector(x.dims[:depth])))
    kept = {axis - depth + indices.ndim - 1: size for axis, size in sizes.items() if axis >= depth}
    return trim(b, result, index_sizes | kept)


def nonzero(b: Builder, op: Op) -> Value:
    x, sizes = untrim(b, op.inputs[0])
    flags = x.astype(bool)
    for axis, size in sizes.items():
        flags = flags & (b.arange(x.dim(axis)) < size).unsqueeze(*range(1, x.ndim - axis))
    flags = flags.astype(np.float32).reshape(-1)
    room = b.largest(flags, 0)
    if room > 8 * b.settings.target.max_top_k:
        raise Declined(
            f"it searches {room} elements, and at most {8 * b.settings.target.max_top_k} can be sorted"
        )
    # TensorRT 8.5 takes a fixed axis for a dynamic one of the same largest size, so there is a spare place.
    order = b.arange(room + 1, np.float32)
    rest = b.top_k(b.where(b.pad_to(flags, 0, room + 1, 0) > 0, -order, -room), room)[1]
    coordinates: list[Value] = []
    for dim in x.dims[::-1]:
        coordinates.insert(0, rest - rest / dim * dim)
        rest = rest / dim
    return trim(b, b.stack(coordinates, 0), {1: b.bounded(flags.sum(0).astype(np.int64), room)})


def _in_range(b: Builder, indices: Value, size: Size, room: Size) -> Value:
    """Negative indices count from the true end. Those in the padding can be anything, so they are clipped."""
    indices = indices.astype(np.int64)
    return b.where(indices < 0, indices + size, indices).clip(0, room - 1)
