"""Ops that make a tensor from numbers, or from another tensor's shape. A fill stays one number."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import by_signature, numbers


def _listed(*_: Any, values: np.ndarray, dtype: str, shape: Sequence[int] = ()) -> np.ndarray:
    return values.astype(dtype).reshape(shape)


def _type(x: Any, dtype: str) -> Any:
    return dtype if dtype in np.sctypeDict else x.dtype


def _linspace(b: Builder, start: Value, stop: Value, number: Value, dtype: str) -> Value:
    first, last = (x.reshape().astype(dtype).astype(np.float32) for x in (start, stop))
    (count,) = b.scalars(number)
    with b.in_fp32():
        places = b.arange(count, np.float32)
        return (first + places * (last - first) / b.maximum(count - 1, 1).astype(np.float32)).astype(dtype)


def _linspace_reference(start: np.ndarray, stop: np.ndarray, number: np.ndarray, dtype: str) -> np.ndarray:
    return np.linspace(start.astype(dtype).item(), stop.astype(dtype).item(), number.item()).astype(dtype)


def _eye(b: Builder, rows: Value, columns: Value, dtype: str) -> Value:
    height, width = b.scalars([rows, columns])
    return b.arange(height)[:, None].equals(b.arange(b.where(width < 0, height, width))).astype(dtype)


def _eye_reference(rows: np.ndarray, columns: np.ndarray, dtype: str) -> np.ndarray:
    height, width = numbers([rows, columns])
    return np.eye(height, height if width < 0 else width, dtype=dtype)


CREATION = (
    by_signature("assign_value", "a constant", lambda b, *_, **attrs: b.constant(_listed(**attrs)), _listed),
    by_signature(
        "full_like",
        "Expand",
        lambda b, x, fill, dtype: b.op("Expand", fill.reshape().astype(_type(x, dtype)), b.op("Shape", x)),
        lambda x, fill, dtype: np.full(x.shape, fill.reshape(()).astype(_type(x, dtype))),
    ),
    by_signature(
        "full_with_tensor",
        "Expand",
        lambda b, fill, shape, dtype: b.full(b.scalars(shape), fill.reshape(), dtype),
        lambda fill, shape, dtype: np.full(numbers(shape), fill.reshape(()).astype(dtype)),
    ),
    by_signature("linspace", "Range, Mul and Add", _linspace, _linspace_reference),
    by_signature("eye", "Range and Equal", _eye, _eye_reference),
    by_signature(
        "numel",
        "a product of sizes",
        lambda b, x: b.value(math.prod(x.dims), np.int64),
        np.size,
    ),
    by_signature(
        "one_hot",
        "Range and Equal",
        lambda b, x, depth: (
            x.astype(np.int64)[..., None].equals(b.arange(*b.scalars(depth))).astype(np.float32)
        ),
        lambda x, depth: (x[..., None] == np.arange(depth.item())).astype(np.float32),
    ),
)
