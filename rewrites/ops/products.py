"""Matrix and vector products. The stock exporter crashes or hangs on a matmul of transposed vectors."""

import math
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import as_float, by_signature


def _transposed(x: Any, wanted: int) -> Any:
    return x.transpose(*range(x.ndim - 2), x.ndim - 1, x.ndim - 2) if wanted and x.ndim > 1 else x


def _matmul(b: Builder, x: Value, y: Value, transpose_x: int, transpose_y: int) -> Value:
    """TensorRT multiplies matrices of floats only."""
    left, right = _transposed(x, transpose_x), _transposed(y, transpose_y)
    if x.dtype.kind == "f":
        return left @ right
    with b.in_fp32():
        return (as_float(left) @ as_float(right)).astype(x.dtype)


def _flattened(b: Builder, x: Value, y: Value, x_num_col_dims: int, y_num_col_dims: int) -> Value:
    """The legacy `mul`."""
    outer, right = x.dims[:x_num_col_dims], y.dims[y_num_col_dims:]
    matrix = y.reshape(-1, math.prod(right))
    return (x.reshape(*outer, matrix.dim(0)) @ matrix).reshape(*outer, *right)


def _flattened_reference(
    x: np.ndarray, y: np.ndarray, x_num_col_dims: int, y_num_col_dims: int
) -> np.ndarray:
    outer, right = x.shape[:x_num_col_dims], y.shape[y_num_col_dims:]
    return (x.reshape(*outer, -1) @ y.reshape(-1, math.prod(right))).reshape(*outer, *right)


PRODUCTS = (
    by_signature(
        "matmul",
        "MatMul",
        _matmul,
        lambda x, y, transpose_x, transpose_y: _transposed(x, transpose_x) @ _transposed(y, transpose_y),
    ),
    by_signature(
        "dot", "Mul and ReduceSum", lambda b, x, y: (x * y).sum(-1), lambda x, y: (x * y).sum(-1, x.dtype)
    ),
    by_signature("mv", "MatMul", lambda b, x, v: x @ v, np.matmul),
    by_signature(
        "addmm",
        "MatMul, Mul and Add",
        lambda b, base, x, y, beta, alpha: base * beta + (x @ y) * alpha,
        lambda base, x, y, beta, alpha: base * beta + (x @ y) * alpha,
    ),
    by_signature("matmul_with_flatten", "Reshape and MatMul", _flattened, _flattened_reference),
)
