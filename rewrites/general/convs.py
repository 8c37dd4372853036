"""What the rewrites of a Conv share."""

from collections.abc import Sequence

from ..core.value import Op, Value


def pads(conv: Op) -> bool:
    return any(conv.attrs.get("pads", ())) or conv.attrs.get("auto_pad", "NOTSET") not in ("NOTSET", "VALID")


def with_bias(y: Value, bias: Sequence[Value | None], axis: int = 1) -> Value:
    """`bias` is the Conv's inputs after its filter, and `axis` holds the channels of `y`."""
    if not bias or bias[0] is None:
        return y
    return y + bias[0].reshape(-1, *[1] * (y.ndim - 1 - axis))
