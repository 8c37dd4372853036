"""Python's slicing rules, which are Paddle's, for bounds that may be known only at run time."""

from typing import NamedTuple

import numpy as np

from ..core.builder import Builder
from ..core.value import END, Size, Value
from .markers import trim, untrim


class Interval(NamedTuple):
    """The places first, first + step, …, of which there are `length`."""

    first: Value
    step: Value
    length: Value


def interval(b: Builder, size: Size, start: Value, end: Value, step: Value) -> Interval:
    extent = b.value(size, np.int64)
    start, end, step = (within_int32(b, bound) for bound in (start, end, step))
    forward = step > 0
    low, high = b.where(forward, 0, -1), b.where(forward, extent, extent - 1)
    # Clipping comes first, so that no sum overflows where int64 is narrowed.
    start, end = (bound.clip(-extent - 1, extent) for bound in (start, end))
    first, last = (b.where(bound < 0, bound + extent, bound).clip(low, high) for bound in (start, end))
    span, stride = b.where(forward, last - first, first - last), b.where(forward, step, -step)
    return Interval(first, step, b.where(span > 0, (span - 1) / stride + 1, 0))


def within_int32(b: Builder, bound: Value) -> Value:
    return bound if bound.const is None else b.constant(bound.const.clip(-END, END))


def cut(b: Builder, x: Value, axis: int, start: Value, end: Value, step: Value) -> Value:
    """x[start:end:step] on one axis. If the length depends on input elements, the result is padded."""
    padded, sizes = untrim(b, x)
    known = [None if n.const is None else int(n.const.clip(-END, END)) for n in (start, end, step)]
    varies = axis in sizes or any(n.varies for n in (start, end, step))
    if not varies and known[2] is not None and known[2] > 0:
        return trim(b, padded.slice(axis, within_int32(b, start), within_int32(b, end), known[2]), sizes)
    first, step, length = interval(b, sizes.get(axis, padded.dim(axis)), start, end, step)
    if not varies:
        if first.const is None or length.const is None or known[2] is None:
            return trim(b, padded.take(first + b.arange(length) * step, axis), sizes)
        stop = int(first.const + length.const * known[2])
        if length.const == 0:
            return trim(b, padded.slice(axis, 0, 0), sizes)
        return trim(b, padded.slice(axis, first, stop if stop >= 0 else -END, known[2]), sizes)
    room = b.value(padded.dim(axis), np.int64)
    if known[0] != 0 or known[2] != 1:
        reach = room if known[2] is None else (room - 1) / abs(known[2]) + 1
        padded = padded.take((first + b.arange(reach) * step).clip(0, room - 1), axis)
    return trim(b, padded, {**sizes, axis: b.bounded(length, padded.dim(axis))})
