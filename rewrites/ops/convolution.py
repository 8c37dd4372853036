"""Convolutions and their transposes. The stock exporter aborts on channels-last and on several paddings.

x, filter    →    Conv or ConvTranspose, channels first, with a Pad or Slice if the padding varies
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Declined
from ..core.value import Value
from .signature import by_signature, known, moved, numbers


class _Geometry:
    """Paddle's attributes. Sizes are numbers, or scalar Values."""

    def __init__(self, kernel: Sequence[Any], attrs: dict[str, Any]) -> None:
        how, pads, rank = attrs["padding_algorithm"], attrs["paddings"], len(kernel)
        self.same, self.last = how == "SAME", attrs["data_format"].endswith("C")
        self.strides, self.groups = list(attrs["strides"]), max(attrs["groups"], 1)
        self.dilations = [1] * rank if self.same else list(attrs["dilations"])
        self.reach = [(k - 1) * d + 1 for k, d in zip(kernel, self.dilations)]
        pairs = list(zip(pads, pads) if len(pads) == rank else zip(pads[::2], pads[1::2]))
        self._pairs = [(0, 0)] * rank if how == "VALID" else pairs

    def pads(self, sizes: Sequence[Any], maximum: Any = max) -> list[Any]:
        """Before and after each axis."""
        if not self.same:
            return self._pairs
        pairs = []
        for size, stride, reach in zip(sizes, self.strides, self.reach):
            size = 1 if stride == 1 else size
            if isinstance(size, Value):
                total = maximum(reach - 1 - (size - 1 - (size - 1) / stride * stride), 0)
                pairs.append((total / 2, total - total / 2))
            else:
                total = max(reach - 1 - (size - 1) % stride, 0)
                pairs.append((total // 2, total - total // 2))
        return pairs

    def extra(
        self, sizes: Sequence[Any], pads: list[Any], wanted: list[int], given: Sequence[int]
    ) -> list[int]:
        """What a transposed convolution adds at the end of each axis."""
        if not wanted:
            return list(given) or [0] * len(sizes)
        return [
            want - ((size - 1) * stride + reach - sum(pair))
            for want, size, stride, reach, pair in zip(wanted, sizes, self.strides, self.reach, pads)
        ]

    def onnx(self, kernel: Sequence[Any], pads: list[Any]) -> dict[str, Any]:
        flat = [pair[side] for side in (0, 1) for pair in pads]
        return {
            "kernel_shape": list(kernel),
            "strides": self.strides,
            "dilations": self.dilations,
            "group": self.groups,
            "pads": flat,
        }


def _kernel(b: Builder, w: Value) -> list[int]:
    return [b.fixed(w, axis, "the filter's size") for axis in range(2, w.ndim)]


def lower(b: Builder, x: Value, w: Value, **attrs: Any) -> Value:
    g = _Geometry(kernel := _kernel(b, w), attrs)
    x = moved(x, -1, 1) if g.last else x
    pads = g.pads(x.dims[2:] if g.same else (), b.maximum)
    if any(isinstance(before, Value) for before, _ in pads):
        x = b.op("Pad", x, b.vector([n for side in zip(*pads) for n in (0, 0, *side)]))
        pads = [(0, 0)] * len(pads)
    y = b.op("Conv", x, w, **g.onnx(kernel, pads))
    return moved(y, 1, -1) if g.last else y


def lower_transposed(b: Builder, x: Value, w: Value, size: Any = None, **attrs: Any) -> Value:
    g = _Geometry(kernel := _kernel(b, w), attrs)
    x = moved(x, -1, 1) if g.last else x
    wanted = attrs.get("output_size", []) if size is None else known(b, size, "output_size")
    sizes = (
        [b.fixed(x, axis, "with an output_size, the input's size") for axis in range(2, x.ndim)]
        if wanted
        else x.dims[2:]
    )
    pads = g.pads(sizes, b.maximum)
    extra = g.extra(sizes, pads, wanted, attrs.get("output_padding", ()))
    if min(extra) < 0:
        raise Declined(f"its output_size {wanted} is too small for its input")
    varying = any(isinstance(before, Value) for before, _ in pads)
    settings = g.onnx(kernel, [(0, 0)] * len(pads) if varying else pads)
    y = b.op("ConvTranspose", x, w, **settings, **{"output_padding": extra} if any(extra) else {})
    for axis, (before, after) in enumerate(pads if varying else (), 2):
        y = y.slice(axis, before, y.dim(axis) - after)
    return moved(y, 1, -1) if g.last else y


def _taps(g: _Geometry, kernel: Sequence[int], counts: Sequence[int]) -> Any:
    """For each element of the filter: its index, and the places that it touches."""
    for tap in itertools.product(*map(range, kernel)):
        steps = zip(tap, g.dilations, g.strides, counts)
        yield (..., *tap), (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in steps))


def reference(x: np.ndarray, w: np.ndarray, **attrs: Any) -> np.ndarray:
    g = _Geometry(w.shape[2:], attrs)
    x = np.moveaxis(x, -1, 1) if g.last else x
    x = np.pad(x, [(0, 0), (0, 0), *g.pads(x.shape[2:])])
    counts = [(size - reach) // stride + 1 for size, reach, stride in zip(x.shape[2:], g.reach, g.strides)]
    y: Any = 0
    for tap, places in _taps(g, w.shape[2:], counts):
        matrix = np.ascontiguousarray(w[tap]).reshape(g.groups, -1, w.shape[1])
        y = y + matrix @ np.ascontiguousarray(x[places]).reshape(len(x), g.groups, w.shape[1], -1)
    y = y.reshape(len(x), -1, *counts)
    return np.moveaxis(y, 1, -1) if g.last else y


def transposed_reference(x: np.ndarray, w: np.ndarray, size: Any = None, **attrs: Any) -> np.ndarray:
    g = _Geometry(w.shape[2:], attrs)
    x = np.moveaxis(x, -1, 1) if g.last else x
    sizes, wanted = x.shape[2:], attrs.get("output_size", []) if size is None else numbers(size)
    extra = g.extra(sizes, pads := g.pads(sizes), wanted, attrs.get("output_padding", ()))
    full = [
        (n - 1) * stride + reach + more for n, stride, reach, more in zip(sizes, g.strides, g.reach, extra)
    ]
    y = np.zeros((len(x), w.shape[1] * g.groups, *full), x.dtype)
    rows = x.reshape(len(x), g.groups, len(w) // g.groups, -1)
    for tap, places in _taps(g, w.shape[2:], sizes):
        matrix = np.ascontiguousarray(w[tap]).reshape(g.groups, -1, w.shape[1]).swapaxes(1, 2)
        y[places] += (matrix @ rows).reshape(len(x), -1, *sizes)
    kept: Any = (..., *(slice(before, n - after) for n, (before, after) in zip(full, pads)))
    y = y[kept]
    return np.moveaxis(y, 1, -1) if g.last else y


CONVOLUTIONS = (
    by_signature("conv2d depthwise_conv2d conv3d", "Conv", lower, reference),
    by_signature(
        "conv2d_transpose depthwise_conv2d_transpose conv3d_transpose",
        "ConvTranspose",
        lower_transposed,
        transposed_reference,
    ),
)
