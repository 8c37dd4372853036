"""pool2d, pool3d and max_pool with an index.

even windows                           →    MaxPool or AveragePool, with ceil_mode spelled as padding
uneven adaptive windows, or            →    on each axis: Gather every window, then
padding that ONNX counts otherwise          ReduceSum or ReduceMax over it
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Declined, Rewrite
from ..core.value import Op, Value
from . import windows
from .signature import moved, numbers


@dataclass(frozen=True)
class _Axis:
    kernel: int
    stride: int
    before: int
    after: int
    extra: int
    """What ceil_mode adds to `after`."""


def lower(b: Builder, op: Op) -> list[Value]:
    x, *given = op.operands
    attrs, rank = op.attrs, x.ndim - 2
    last = attrs.get("data_format", "NCHW").endswith("C")
    x = moved(x, -1, 1) if last else x
    kernel = b.scalars(given[0]) if given else [b.constant(k, np.int64) for k in attrs["kernel_size"]]
    if attrs["global_pooling"]:
        kernel = [b.constant(1, np.int64)] * rank
    adaptive = attrs["adaptive"] or attrs["global_pooling"]
    out, index = (_adaptive if adaptive else _sliding)(b, x, kernel, attrs)
    return [moved(out, 1, -1) if last else out, index][: len(op.results)]


def _adaptive(b: Builder, x: Value, counts: list[Value], attrs: dict[str, Any]) -> tuple[Value, Value]:
    average = attrs.get("pooling_type") == "avg"
    if "pooling_type" in attrs:
        if all(count.const == 1 for count in counts):
            return b.op("GlobalAveragePool" if average else "GlobalMaxPool", x), x
        pairs = list(zip(x.shape[2:], (count.const for count in counts)))
        if all(isinstance(size, int) and count is not None and size % count == 0 for size, count in pairs):
            steps = [int(size // count) for size, count in pairs]  # type: ignore[operator]
            return b.op("AveragePool" if average else "MaxPool", x, kernel_shape=steps, strides=steps), x
    spans = [windows.adaptive_windows(b, x, 2 + n, count) for n, count in enumerate(counts)]
    return _by_axis(b, x, spans, [span.ends - span.starts for span in spans] if average else None)


def _sliding(b: Builder, x: Value, kernel: list[Value], attrs: dict[str, Any]) -> tuple[Value, Value]:
    if any(k.const is None for k in kernel):
        raise Declined("its kernel size is computed at run time")
    sizes = [int(k.const) for k in kernel]  # type: ignore[arg-type]
    if attrs.get("padding_algorithm") == "SAME" and set(attrs["strides"]) != {1}:
        for axis in range(2, x.ndim):
            b.fixed(x, axis, "with SAME padding and a stride, the input's size")
    axes = _geometry(x.shape[2:], sizes, attrs)
    average, counts_padding = attrs.get("pooling_type") == "avg", not attrs.get("exclusive", True)
    fits = all(max(a.before, a.after + a.extra) < a.kernel for a in axes)
    counted_alike = not (average and counts_padding) or all(
        a.extra == 0 and a.after == a.before for a in axes
    )
    if "pooling_type" in attrs and fits and counted_alike:
        pads = [a.before for a in axes] + [a.after + a.extra for a in axes]
        layout = {"kernel_shape": sizes, "strides": [a.stride for a in axes], "pads": pads}
        if average:
            return b.op("AveragePool", x, count_include_pad=int(counts_padding), **layout), x
        return b.op("MaxPool", x, **layout), x
    spans, divisors = [], []
    for axis, a in enumerate(axes, 2):
        size = b.value(x.dim(axis), np.int64)
        starts = (
            b.arange((size + (a.before + a.after + a.extra - a.kernel)) / a.stride + 1) * a.stride - a.before
        )
        spans.append(windows.Windows(b.maximum(starts, 0), b.minimum(starts + a.kernel, size), a.kernel))
        # Paddle assumes here that both sides have the first side's padding.
        padded = b.minimum(starts + a.kernel, size + a.before) - starts
        divisors.append(padded if counts_padding else spans[-1].ends - spans[-1].starts)
    return _by_axis(b, x, spans, divisors if average else None)


def _by_axis(
    b: Builder, x: Value, spans: list[windows.Windows], divisors: list[Value] | None
) -> tuple[Value, Value]:
    serials = b.arange(math.prod(x.dims[2:]), np.float32).reshape(1, 1, *x.dims[2:])
    for n in reversed(range(len(spans))):
        if divisors:
            x = windows.average(b, x, 2 + n, spans[n], divisors[n])
        else:
            x, serials = windows.largest(b, x, serials, 2 + n, spans[n])
    return x, serials.astype(np.int32)


def _geometry(sizes: Sequence[Any], kernel: Sequence[int], attrs: dict[str, Any]) -> list[_Axis]:
    paddings, algorithm, axes = attrs["paddings"], attrs.get("padding_algorithm"), []
    for n, (size, k, stride) in enumerate(zip(sizes, kernel, attrs["strides"])):
        before, after = paddings[2 * n : 2 * n + 2] if len(paddings) > len(sizes) else [paddings[n]] * 2
        if algorithm == "VALID":
            before = after = 0
        elif algorithm == "SAME":
            total = k - 1 if stride == 1 else max((-(-size // stride) - 1) * stride + k - size, 0)
            before, after = total // 2, total - total // 2
        extra = stride - 1 if isinstance(size, str) else (k - size - before - after) % stride
        axes.append(_Axis(k, stride, before, after, extra if attrs.get("ceil_mode") else 0))
    return axes


def reference(x: np.ndarray, kernel: Any = None, **attrs: Any) -> tuple[np.ndarray, np.ndarray]:
    last = attrs.get("data_format", "NCHW").endswith("C")
    x = np.moveaxis(x, -1, 1) if last else x
    sizes, kernel = x.shape[2:], attrs["kernel_size"] if kernel is None else numbers(kernel)
    if attrs["adaptive"] or attrs["global_pooling"]:
        counts = [1] * len(sizes) if attrs["global_pooling"] else kernel
        spans = [[(i * s // n, -(-(i + 1) * s // n)) for i in range(n)] for s, n in zip(sizes, counts)]
    else:
        spans = [
            [
                (i, min(i + a.kernel, s + a.before))
                for i in range(-a.before, s + a.after + a.extra - a.kernel + 1, a.stride)
            ]
            for s, a in zip(sizes, _geometry(sizes, kernel, attrs))
        ]
    out = np.zeros((*x.shape[:2], *map(len, spans)), x.dtype)
    index, serials = np.zeros(out.shape, np.int32), np.arange(math.prod(sizes)).reshape(sizes)
    for place, window in zip(np.ndindex(out.shape[2:]), itertools.product(*spans)):
        cut: Any = tuple(slice(max(start, 0), max(end, 0)) for start, end in window)
        inside = x[(..., *cut)].reshape(*x.shape[:2], serials[cut].size)
        if attrs.get("pooling_type") == "avg":
            count = inside.shape[2] if attrs["exclusive"] else math.prod(end - start for start, end in window)
            out[(..., *place)] = inside.sum(axis=2) / max(count, 1)
        else:
            out[(..., *place)] = inside.max(axis=2, initial=np.finfo(x.dtype).min)
            index[(..., *place)] = serials[cut].ravel()[inside.argmax(axis=2)] if inside.size else -1
    return np.moveaxis(out, 1, -1) if last else out, index


POOLING = Rewrite(
    "pooling",
    ("paddle::pool2d", "paddle::pool3d", "paddle::max_pool2d_with_index", "paddle::max_pool3d_with_index"),
    lower,
    "ONNX pooling, or one axis at a time",
    reference,
)
