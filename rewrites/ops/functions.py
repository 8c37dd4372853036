"""Mathematical functions that the stock exporter lacks, or cannot apply to integers."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Value
from .signature import as_float, by_signature

_NEAR_ZERO = 0.01
"""Below it, 1 + x loses too many of x's digits, and three terms of a series lose none."""


def _of_floats(name: str, lowers_to: str, lower: Callable[..., Value], function: Any) -> Rewrite:
    return by_signature(name, lowers_to, lambda b, x: lower(b, as_float(x)), lambda x: function(as_float(x)))


def _same(name: str, kind: str, function: Any) -> Rewrite:
    return _of_floats(name, kind, lambda b, x: b.op(kind, x), function)


def _log1p(b: Builder, x: Value) -> Value:
    return b.where(b.op("Abs", x) < _NEAR_ZERO, x * (1 - x * (0.5 - x / 3)), b.op("Log", x + 1))


def _expm1(b: Builder, x: Value) -> Value:
    return b.where(b.op("Abs", x) < _NEAR_ZERO, x * (1 + x * (0.5 + x / 6)), b.op("Exp", x) - 1)


def _logit(b: Builder, x: Value, eps: float) -> Value:
    x = x.clip(eps, 1 - eps) if eps else x
    return b.op("Log", x / (1 - x))


def _logit_reference(x: np.ndarray, eps: float) -> np.ndarray:
    x = x.clip(eps, 1 - eps) if eps else x
    return np.log(x / (1 - x))


def _atan2(b: Builder, y: Value, x: Value) -> Value:
    y, x = as_float(y), as_float(x)
    half_turn = b.where(y < 0, b.constant(-math.pi, y.dtype), math.pi)
    angle = b.op("Atan", y / x)
    return b.where(x.equals(0), b.op("Sign", y) * (math.pi / 2), b.where(x < 0, angle + half_turn, angle))


def _is_nan(b: Builder, x: Value) -> Value:
    return b.op("IsNaN", as_float(x))


def _is_inf(b: Builder, x: Value) -> Value:
    """TensorRT 8.5 has no IsInf."""
    with b.in_fp32():
        return b.op("Abs", x.astype(np.float32)) > np.finfo(np.float32).max


def _ignoring_nan(kind: str) -> Callable[..., Value]:
    return lambda b, x, y: b.where(_is_nan(b, x), y, b.where(_is_nan(b, y), x, b.op(kind, x, y)))


FUNCTIONS = (
    *(
        _same(name, name.title(), getattr(np, name))
        for name in ("cos", "cosh", "exp", "log", "sin", "sinh", "sqrt", "tan")
    ),
    _same("acos", "Acos", np.arccos),
    _same("asin", "Asin", np.arcsin),
    _same("atan", "Atan", np.arctan),
    _same("acosh", "Acosh", np.arccosh),
    _same("asinh", "Asinh", np.arcsinh),
    _same("atanh", "Atanh", np.arctanh),
    _same("reciprocal", "Reciprocal", np.reciprocal),
    _of_floats("rsqrt", "Sqrt and Div", lambda b, x: 1 / b.op("Sqrt", x), lambda x: 1 / np.sqrt(x)),
    _of_floats("log2", "Log and Div", lambda b, x: b.op("Log", x) / math.log(2), np.log2),
    _of_floats("log10", "Log and Div", lambda b, x: b.op("Log", x) / math.log(10), np.log10),
    _of_floats("log1p", "Log, or a series near zero", _log1p, np.log1p),
    _of_floats("expm1", "Exp, or a series near zero", _expm1, np.expm1),
    by_signature("logit", "Log and Div", _logit, _logit_reference),
    by_signature("atan2", "Atan and Where", _atan2, lambda y, x: np.arctan2(as_float(y), as_float(x))),
    by_signature("isnan", "IsNaN", _is_nan, np.isnan),
    by_signature("isinf", "a comparison", _is_inf, np.isinf),
    by_signature("isfinite", "comparisons", lambda b, x: ~(_is_nan(b, x) | _is_inf(b, x)), np.isfinite),
    by_signature("fmax", "Max and Where", _ignoring_nan("Max"), np.fmax),
    by_signature("fmin", "Min and Where", _ignoring_nan("Min"), np.fmin),
    by_signature("add_n", "Add", lambda b, xs: reduce(Value.__add__, xs), lambda xs: reduce(np.add, xs)),
    by_signature(
        "increment", "Add", lambda b, x, value: x + value, lambda x, value: x + value.astype(x.dtype)
    ),
    by_signature(
        "lerp", "Sub, Mul and Add", lambda b, x, y, t: x + t * (y - x), lambda x, y, t: x + t * (y - x)
    ),
)
