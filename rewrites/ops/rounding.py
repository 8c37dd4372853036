"""Ops that round: floor_divide and remainder follow the divisor's sign, and round takes a half to even.

Integers never pass through floats, and there is no Mod, whose sign TensorRT 8.5 gets wrong.
"""

from collections.abc import Callable

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Value
from .signature import by_signature


def trunc(b: Builder, x: Value) -> Value:
    return b.where(x < 0, b.op("Ceil", x), b.op("Floor", x)) if x.dtype.kind == "f" else x


def divide(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    """As `divmod`."""
    with b.in_fp32():
        quotient = trunc(b, x / y)
        rest = x - quotient * y
        overshot = ((rest < 0) & (y > 0)) | ((rest > 0) & (y < 0))
        return b.where(overshot, quotient - 1, quotient), b.where(overshot, rest + y, rest)


def _round(b: Builder, x: Value, decimals: int = 0) -> Value:
    if x.dtype.kind != "f" and decimals >= 0:
        return x
    unit, number = 10.0 ** abs(decimals), x if x.dtype.kind == "f" else x.astype(np.float32)
    rounded = b.op("Round", number * unit) / unit if decimals >= 0 else b.op("Round", number / unit) * unit
    return rounded.astype(x.dtype)


def _to_whole(name: str, lowers_to: str, lower: Callable[[Builder, Value], Value]) -> Rewrite:
    return by_signature(
        name,
        lowers_to,
        lambda b, x: lower(b, x) if x.dtype.kind == "f" else x,
        lambda x: getattr(np, name)(x) if x.dtype.kind == "f" else x,
    )


ROUNDING = (
    by_signature("floor_divide", "Div and Where", lambda b, x, y: divide(b, x, y)[0], np.floor_divide),
    by_signature("remainder", "Div, Mul and Where", lambda b, x, y: divide(b, x, y)[1], np.remainder),
    by_signature("round", "Round", _round, lambda x, decimals=0: np.round(x, decimals)),
    _to_whole("floor", "Floor", lambda b, x: b.op("Floor", x)),
    _to_whole("ceil", "Ceil", lambda b, x: b.op("Ceil", x)),
    _to_whole("trunc", "Floor, Ceil and Where", trunc),
    by_signature("sign", "Sign", lambda b, x: b.op("Sign", x), np.sign),
)
