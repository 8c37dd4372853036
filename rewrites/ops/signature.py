"""Rewrites whose lowering has the signature of the Paddle op, as its reference has."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Declined, Rewrite
from ..core.value import Op, Value

GROUPING = ("operand_sizes", "result_sizes")
"""The attributes that the export adds, to say which operands and results are lists."""


def by_signature(
    names: str, lowers_to: str, lower: Callable[..., Any], reference: Callable[..., Any]
) -> Rewrite:
    """For these ops and their in-place twins. `lower` takes the builder, operands and attributes."""

    def apply(b: Builder, op: Op) -> Any:
        return lower(b, *op.operands, **{k: v for k, v in op.attrs.items() if k not in GROUPING})

    def as_arrays(*operands: Any, **attrs: Any) -> Any:
        result = reference(*operands, **attrs)
        return result if isinstance(result, tuple | list) else np.asarray(result)

    ops = tuple(f"paddle::{name}{twin}" for name in names.split() for twin in ("", "_"))
    return Rewrite(names.split()[0], ops, apply, lowers_to, as_arrays)


def known(b: Builder, operand: Any, what: str = "axis") -> list[int]:
    """The numbers in an operand that must not change at run time."""
    scalars: list[Any] = [x.const for x in b.scalars(operand)]
    if any(x is None for x in scalars):
        raise Declined(f"its {what} is computed at run time")
    return [int(x) for x in scalars]


def numbers(operand: Any) -> list[int]:
    """For a reference: the elements of a tensor, or of a list of them."""
    return [int(n) for part in (operand if isinstance(operand, list) else [operand]) for n in part.ravel()]


def as_float(x: Any) -> Any:
    return x if x.dtype.kind == "f" else x.astype(np.float32)


def moved(x: Value, source: int, destination: int) -> Value:
    """As `np.moveaxis`."""
    order = list(range(x.ndim))
    order.insert(destination % x.ndim, order.pop(source))
    return x.transpose(*order)
