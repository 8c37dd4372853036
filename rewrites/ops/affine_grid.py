"""affine_grid, in two or three dimensions.

theta [N, D, D + 1]    →    its last column + the sum of each other column times that axis's coordinates
"""

from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import by_signature, numbers


def _grid(theta: Any, places: list[Any], sizes: list[Any], align_corners: int) -> Any:
    rank = len(sizes)
    columns = theta[(slice(None), *[None] * rank)]
    grid = columns[..., rank]
    for n, (place, size) in enumerate(zip(places[::-1], sizes[::-1])):
        line = place * 2 / size - 1 if align_corners else (place * 2 + 1) / size - 1
        grid = grid + columns[..., n] * line[(slice(None), *[None] * (n + 1))]
    return grid


def lower(b: Builder, theta: Value, shape: Any, align_corners: int) -> Value:
    sizes = b.scalars(shape)[2:]
    divisors = [b.maximum(size - align_corners, 1).astype(theta.dtype) for size in sizes]
    with b.in_fp32():
        return _grid(theta, [b.arange(size, theta.dtype) for size in sizes], divisors, align_corners)


def reference(theta: np.ndarray, shape: Any, align_corners: int) -> np.ndarray:
    sizes = numbers(shape)[2:]
    divisors = [max(size - align_corners, 1) for size in sizes]
    return _grid(theta, [np.arange(size, dtype=theta.dtype) for size in sizes], divisors, align_corners)


AFFINE_GRID = by_signature("affine_grid", "Range, Mul and Add", lower, reference)
