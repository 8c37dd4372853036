"""Bitwise and logical ops. At our opset, ONNX has them for bools only.

bools       →    And, Or, Xor, Not
integers    →    the same on the sign and on each bit, found by division, and summed up again
"""

from collections.abc import Callable

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import by_signature

_KINDS = {"and": "And", "or": "Or", "xor": "Xor"}


def _bitwise(kind: str) -> Callable[..., Value]:
    def lower(b: Builder, x: Value, y: Value) -> Value:
        if x.dtype == bool:
            return b.op(kind, x, y)
        wide = np.dtype(np.int64 if x.dtype == np.int64 and b.settings.target.int64 else np.int32)
        powers = b.constant(2 ** np.arange(wide.itemsize * 8 - 1), wide)

        def split(number: Value) -> tuple[Value, Value]:
            number = number.astype(wide)[..., None]
            negative = number < 0
            shifted = b.where(negative, -1 - number, number) / powers
            return negative, b.op("Xor", shifted > shifted / 2 * 2, negative)

        negative, bits = (b.op(kind, *pair) for pair in zip(split(x), split(y)))
        total = (b.op("Xor", bits, negative).astype(wide) * powers).sum(-1, keepdims=True)
        return b.where(negative, -1 - total, total).squeeze(-1).astype(x.dtype)

    return lower


def _logical(kind: str) -> Callable[..., Value]:
    return lambda b, *operands: b.op(kind, *(x if x.dtype == bool else ~x.equals(0) for x in operands))


def _invert(b: Builder, x: Value) -> Value:
    return ~x if x.dtype == bool else (-1 - x.astype(np.int64)).astype(x.dtype)


BITWISE = (
    *(
        by_signature(f"bitwise_{name}", f"{kind}, bit by bit", _bitwise(kind), getattr(np, f"bitwise_{name}"))
        for name, kind in _KINDS.items()
    ),
    by_signature("bitwise_not", "Not, or Sub", _invert, np.invert),
    *(
        by_signature(f"logical_{name}", kind, _logical(kind), getattr(np, f"logical_{name}"))
        for name, kind in {**_KINDS, "not": "Not"}.items()
    ),
)
