"""The comparisons. The stock exporter writes invalid ONNX for bools."""

import operator
from collections.abc import Callable
from typing import Any

from .signature import by_signature


def _rewrite(name: str, lowers_to: str, compare: Callable[..., Any], reference: Callable[..., Any]) -> Any:
    return by_signature(name, lowers_to, lambda b, x, y: compare(x, y.astype(x.dtype)), reference)


COMPARISONS = (
    _rewrite("equal", "Equal", lambda x, y: x.equals(y), operator.eq),
    _rewrite("not_equal", "Equal and Not", lambda x, y: ~x.equals(y), operator.ne),
    _rewrite("less_than", "Less", operator.lt, operator.lt),
    _rewrite("less_equal", "LessOrEqual", operator.le, operator.le),
    _rewrite("greater_than", "Greater", operator.gt, operator.gt),
    _rewrite("greater_equal", "GreaterOrEqual", operator.ge, operator.ge),
)
