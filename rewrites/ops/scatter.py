"""Ops that write at given indices.

overwriting    →    ScatterND or ScatterElements. Any of several writes to a place may win
adding         →    a product with the matrix of equal indices, since TensorRT's scatter cannot add
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Declined
from ..core.value import Value
from .signature import by_signature, moved


def _put(b: Builder, x: Value, indices: Sequence[Value], updates: Value, add: bool) -> Value:
    """As `x[*indices] = updates`, or as `np.add.at`."""
    indices = [index.astype(np.int64) for index in indices]
    places = reduce(
        lambda total, pair: total * pair[1] + b.where(pair[0] < 0, pair[0] + pair[1], pair[0]),
        zip(indices, x.dims),
        b.constant(0, np.int64),
    )
    tail = x.dims[len(indices) :]
    width = b.value(math.prod(tail), np.int64)
    table, rows = x.reshape(-1, width), updates.expand(*places.dims, *tail).reshape(-1, width)
    places = places.reshape(-1)
    if add and b.largest(table, 0) <= b.largest(places, 0):
        return (table + _sums(b, b.arange(table.dim(0)), places, rows)).reshape(*x.dims)
    if add:
        rows = table.take(places, 0) + _sums(b, places, places, rows)
    return b.op("ScatterND", table, places[:, None], rows).reshape(*x.dims)


def _sums(b: Builder, wanted: Value, places: Value, rows: Value) -> Value:
    """For each wanted place, the sum of the rows that go there."""
    hits = wanted[:, None].equals(places).astype(rows.dtype)
    return hits @ rows if rows.dtype.kind == "f" else (hits[..., None] * rows).sum(1)


def _put_reference(x: np.ndarray, indices: Any, updates: Any, add: bool) -> np.ndarray:
    out = x.copy()
    if add:
        np.add.at(out, tuple(indices), updates)
    else:
        out[tuple(indices)] = updates
    return out


def _scatter(b: Builder, x: Value, index: Value, updates: Value, overwrite: int) -> Value:
    updates = updates.slice(0, 0, index.dim(0)) if index.ndim else updates
    indices = [index.reshape(-1)]
    x = x if overwrite else _put(b, x, indices, b.constant(0, x.dtype), False)
    return _put(b, x, indices, updates, not overwrite)


def _scatter_reference(x: np.ndarray, index: np.ndarray, updates: np.ndarray, overwrite: int) -> np.ndarray:
    x = x if overwrite else _put_reference(x, [index.ravel()], 0, False)
    return _put_reference(x, [index.ravel()], updates[: len(index)] if index.ndim else updates, not overwrite)


def _scatter_nd_add(b: Builder, x: Value, index: Value, updates: Value) -> Value:
    return _put(b, x, [index[..., n] for n in range(b.fixed(index, -1, "an index's length"))], updates, True)


def _index_put(b: Builder, x: Value, indices: list[Value], updates: Value, accumulate: int) -> Value:
    mask = indices[0]
    if all(index.dtype != bool for index in indices):
        return _put(b, x, indices, updates, bool(accumulate))
    if len(indices) > 1:
        raise Declined("it has a mask among several indices")
    rank, mask = x.ndim - mask.ndim, mask.unsqueeze(*range(mask.ndim, x.ndim))
    if updates.ndim > rank and updates.shape[0] != 1:
        serials = b.op("CumSum", mask.astype(np.int64).reshape(-1), b.constant(0, np.int64)) - 1
        updates = updates.take(serials.clip(0, updates.dim(0) - 1).reshape(*indices[0].dims), 0)
    return b.where(mask, x + updates if accumulate else updates, x)


def _put_along(
    b: Builder, x: Value, index: Value, updates: Value, axis: int, reduce: str, include_self: int = 1
) -> Value:
    for each in range(x.ndim):
        updates = updates.slice(each, 0, index.dim(each))
    if reduce == "assign":
        index = index.astype(np.int64)
        return b.op("ScatterElements", x, b.where(index < 0, index + x.dim(axis), index), updates, axis=axis)
    if reduce != "add":
        raise Declined(f'it combines by "{reduce}", and only "assign" and "add" can be converted')
    indices = [b.arange(size).unsqueeze(*range(1, x.ndim - n)) for n, size in enumerate(index.dims)]
    indices[axis] = index
    x = x if include_self else _put(b, x, indices, b.constant(0, x.dtype), False)
    return _put(b, x, indices, updates, True)


def _put_along_reference(
    x: np.ndarray, index: np.ndarray, updates: np.ndarray, axis: int, reduce: str, include_self: int = 1
) -> np.ndarray:
    indices: list[Any] = list(np.indices(index.shape))
    indices[axis] = index
    x = x if include_self else _put_reference(x, indices, 0, False)
    return _put_reference(x, indices, updates[tuple(map(slice, index.shape))], reduce == "add")


SCATTERS = (
    by_signature("scatter", "ScatterND", _scatter, _scatter_reference),
    by_signature(
        "scatter_nd_add",
        "MatMul and ScatterND",
        _scatter_nd_add,
        lambda x, index, updates: _put_reference(x, np.moveaxis(index, -1, 0), updates, True),
    ),
    by_signature(
        "index_add",
        "MatMul and ScatterND",
        lambda b, x, index, updates, axis: moved(
            _put(b, moved(x, axis, 0), [index], moved(updates, axis, 0), True), 0, axis
        ),
        lambda x, index, updates, axis: _put_reference(
            x, [*[slice(None)] * (axis % x.ndim), index], updates, True
        ),
    ),
    by_signature(
        "index_put",
        "ScatterND, or Where for a mask",
        _index_put,
        lambda x, indices, updates, accumulate: _put_reference(x, indices, updates, accumulate),
    ),
    by_signature("put_along_axis", "ScatterElements, or MatMul to add", _put_along, _put_along_reference),
)
