"""Reductions. The stock exporter mishandles scalars, bools and some forms of the axes.

x, axes    →    ReduceSum, ReduceMax, … over constant axes; none means all
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.builder import LOWEST, Builder
from ..core.rewrite import Rewrite
from ..core.value import Value
from .signature import as_float, by_signature, known, numbers

_HALF_WORD = 2**16


def _axes(x: Any, listed: Sequence[int], reduce_all: int = 0) -> tuple[int, ...]:
    return (
        tuple(axis % x.ndim for axis in listed)
        if listed and x.ndim and not reduce_all
        else tuple(range(x.ndim))
    )


def _reduced(b: Builder, kind: str, x: Value, axes: Sequence[int], keepdim: int) -> Value:
    if not axes:
        return x
    if kind == "ReduceSum":
        return x.sum(*axes, keepdims=bool(keepdim))
    if x.dtype == bool:
        return _reduced(b, kind, x.astype(np.float32), axes, keepdim) > 0
    rounds = x.dtype.kind == "i" and x.varies and not b.settings.target.reduces_integers
    if rounds and kind in ("ReduceMax", "ReduceMin"):
        return _extreme_integer(b, kind, x, axes).squeeze(*() if keepdim else axes)
    return b.op(kind, x, axes=list(axes), keepdims=keepdim)


def _extreme_integer(b: Builder, kind: str, x: Value, axes: Sequence[int]) -> Value:
    """Where the target reduces in FP32, which rounds beyond 2²⁴, the high and low halves go in turn."""

    def extreme(y: Value) -> Value:
        return b.op(kind, y, axes=list(axes), keepdims=1)

    high = x / _HALF_WORD
    best = extreme(high)
    low = b.where(high.equals(best), x - high * _HALF_WORD, _HALF_WORD * (-1 if kind == "ReduceMax" else 1))
    return best * _HALF_WORD + extreme(low)


def _plain(names: str, kind: str, function: Callable[..., Any], prepare: Callable[..., Any]) -> Rewrite:
    """The axes are an operand of some ops, and an attribute of others. A mean has its operand's type."""

    def lower(
        b: Builder,
        x: Value,
        given: Any = None,
        axis: Any = (),
        keepdim: int = 0,
        reduce_all: int = 0,
        **rest: Any,
    ) -> Value:
        axes = _axes(x, axis if given is None else known(b, given), reduce_all)
        result = _reduced(b, kind, prepare(x, **rest), axes, keepdim)
        return result.astype(x.dtype) if kind == "ReduceMean" else result

    def reference(
        x: Any, given: Any = None, axis: Any = (), keepdim: int = 0, reduce_all: int = 0, **rest: Any
    ) -> Any:
        y, axes = prepare(x, **rest), _axes(x, axis if given is None else numbers(given), reduce_all)
        return function(y, axis=axes, keepdims=bool(keepdim)).astype((x if kind == "ReduceMean" else y).dtype)

    return by_signature(names, kind, lower, reference)


def _summed_type(x: Any, dtype: str = "") -> Any:
    if dtype in np.sctypeDict:
        return x.astype(dtype)
    return x if x.dtype.kind == "f" else x.astype(np.int64)


def _logsumexp(b: Builder, x: Value, keepdim: int, axis: Sequence[int] = (), reduce_all: int = 0) -> Value:
    axes = _axes(x, axis, reduce_all)
    with b.in_fp32():
        top = _reduced(b, "ReduceMax", x.astype(np.float32), axes, 1).clip(LOWEST, -LOWEST)
        total = b.op("Exp", x.astype(np.float32) - top).sum(*axes, keepdims=True)
        return (b.op("Log", total) + top).squeeze(*() if keepdim else axes).astype(x.dtype)


def _logsumexp_reference(x: np.ndarray, keepdim: int, axis: Sequence[int] = (), reduce_all: int = 0) -> Any:
    axes = _axes(x, axis, reduce_all)
    total = np.logaddexp.reduce(x, axes)
    return np.expand_dims(total, axes) if keepdim else total


def _norm(b: Builder, x: Value, order: float, axes: Sequence[int], keepdim: int) -> Value:
    if np.isinf(order):
        return _reduced(b, "ReduceMax" if order > 0 else "ReduceMin", b.op("Abs", x), axes, keepdim)
    with b.in_fp32():
        if order in (0, 1):
            terms = b.op("Abs", x) if order else (~x.equals(0)).astype(x.dtype)
            return _reduced(b, "ReduceSum", terms, axes, keepdim)
        if order == 2:
            return b.op("Sqrt", _reduced(b, "ReduceSum", x * x, axes, keepdim))
        total = _reduced(b, "ReduceSum", b.elementwise("Pow", b.op("Abs", x), order), axes, keepdim)
        return b.elementwise("Pow", total, 1 / order)


def _norm_reference(x: np.ndarray, order: float, axes: tuple[int, ...], keepdim: int) -> Any:
    if np.isinf(order):
        return (np.max if order > 0 else np.min)(abs(x), axes, keepdims=bool(keepdim))
    total = (abs(x) ** order if order else x != 0).sum(axes, x.dtype, keepdims=bool(keepdim))
    return (total ** (1 / (order or 1))).astype(x.dtype)


REDUCTIONS = (
    _plain("sum", "ReduceSum", np.sum, _summed_type),
    _plain("mean", "ReduceMean", np.mean, as_float),
    _plain("mean_all", "ReduceMean", np.mean, as_float),
    _plain("max amax", "ReduceMax", np.max, lambda x: x),
    _plain("min amin", "ReduceMin", np.min, lambda x: x),
    _plain("prod", "ReduceProd", np.prod, lambda x: x),
    _plain("all", "ReduceMin", np.all, lambda x: x.astype(bool)),
    _plain("any", "ReduceMax", np.any, lambda x: x.astype(bool)),
    by_signature("logsumexp", "Exp, ReduceSum and Log, less the largest", _logsumexp, _logsumexp_reference),
    by_signature(
        "p_norm",
        "powers and a reduction, in FP32",
        lambda b, x, porder, axis, keepdim, asvector, epsilon: _norm(
            b, x, porder, _axes(x, [axis], asvector), keepdim
        ),
        lambda x, porder, axis, keepdim, asvector, epsilon: _norm_reference(
            x, porder, _axes(x, [axis], asvector), keepdim
        ),
    ),
    by_signature(
        "frobenius_norm",
        "ReduceSum and Sqrt, in FP32",
        lambda b, x, axis, keep_dim, reduce_all: _norm(
            b, x, 2, _axes(x, known(b, axis), reduce_all), keep_dim
        ),
        lambda x, axis, keep_dim, reduce_all: _norm_reference(
            x, 2, _axes(x, numbers(axis), reduce_all), keep_dim
        ),
    ),
)
