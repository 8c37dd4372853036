"""Sizes that Paddle computes in floats. TensorRT 8.5 cannot build a fusion with a float in a shape."""

from fractions import Fraction

import numpy as np

from .builder import Builder
from .value import END, Value

_LONGEST_SHAPE_TENSOR = 64


def scaled_size(b: Builder, x: Value, axis: int, scale: np.floating) -> Value:
    """int(size · scale), with the product rounded to the type of `scale`."""
    size = b.value(x.dim(axis), np.int64)

    def scaled(sizes: np.ndarray) -> np.ndarray:
        return (sizes.astype(scale.dtype) * scale).astype(np.int64)

    if size.const is not None:
        return b.constant(scaled(size.const))
    if scale.is_integer():
        return size * int(scale)
    sizes = np.arange(1, b.largest(x, axis) + 1)
    wanted = scaled(sizes)
    # The least fraction that reaches every wanted size. It is one too high where the product rounds down.
    best = (wanted / sizes).argmax()
    ratio = Fraction(int(wanted[best]), int(sizes[best]))
    if sizes[-1] * ratio.numerator > END:
        return (size.astype(np.float32) * float(scale)).astype(np.int64)
    result = size * ratio.numerator / ratio.denominator
    lower = sizes[sizes * ratio.numerator // ratio.denominator > wanted]
    for start in range(0, len(lower), _LONGEST_SHAPE_TENSOR):
        distance = size - lower[start : start + _LONGEST_SHAPE_TENSOR]
        result = result - 1 + b.minimum(b.maximum(distance, -distance).min(0), 1)
    return result


def as_integer(x: Value) -> Value | None:
    """`x` as int64, if it is known to be whole."""
    if x.dtype.kind == "i" or (x.const is not None and (x.const % 1 == 0).all() and abs(x.const).max() < END):
        return x.astype(np.int64)
    return as_integer(cast.inputs[0]) if (cast := x.made_by("Cast")) else None
