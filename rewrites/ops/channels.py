"""Moving the channel axis, for ops that Paddle also takes with their channels last."""

from ..core.value import Value


def channels_first(x: Value) -> Value:
    return x.transpose(0, x.ndim - 1, *range(1, x.ndim - 1))


def channels_last(x: Value) -> Value:
    return x.transpose(0, *range(2, x.ndim), 1)
