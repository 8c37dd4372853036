"""Activations that the stock exporter lacks, or whose attributes it drops. Each is a short formula."""

import numpy as np

from ..core.builder import Builder
from ..core.value import Value
from .signature import by_signature


def _softplus(b: Builder, x: Value) -> Value:
    """No exponential in it can overflow."""
    return b.maximum(x, 0) + b.op("Softplus", -b.op("Abs", x))


def _celu(b: Builder, x: Value, alpha: float) -> Value:
    return b.where(x > 0, x, (b.op("Exp", b.minimum(x, 0) / alpha) - 1) * alpha)


ACTIVATIONS = (
    by_signature(
        "celu", "Exp and Where", _celu, lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x / alpha))
    ),
    by_signature(
        "selu",
        "Selu",
        lambda b, x, scale, alpha: b.op("Selu", x, alpha=alpha, gamma=scale),
        lambda x, scale, alpha: scale * np.where(x > 0, x, alpha * np.expm1(x)),
    ),
    by_signature(
        "softplus",
        "Softplus and Where",
        lambda b, x, beta, threshold: b.where(x * beta > threshold, x, _softplus(b, x * beta) / beta),
        lambda x, beta, threshold: np.where(x * beta > threshold, x, np.logaddexp(x * beta, 0) / beta),
    ),
    by_signature("logsigmoid", "Softplus", lambda b, x: -_softplus(b, -x), lambda x: -np.logaddexp(-x, 0)),
    by_signature(
        "stanh",
        "Tanh and Mul",
        lambda b, x, scale_a, scale_b: b.op("Tanh", x * scale_a) * scale_b,
        lambda x, scale_a, scale_b: np.tanh(x * scale_a) * scale_b,
    ),
    by_signature("tanh_shrink", "Tanh and Sub", lambda b, x: x - b.op("Tanh", x), lambda x: x - np.tanh(x)),
    by_signature("softsign", "Softsign", lambda b, x: b.op("Softsign", x), lambda x: x / (1 + abs(x))),
    by_signature(
        "thresholded_relu",
        "Where",
        lambda b, x, threshold, value=0: b.where(x > threshold, x, value),
        lambda x, threshold, value=0: np.where(x > threshold, x, x.dtype.type(value)),
    ),
    by_signature(
        "hardtanh",
        "Max and Min",
        lambda b, x, t_min, t_max: x.clip(t_min, t_max),
        lambda x, t_min, t_max: x.clip(t_min, t_max),
    ),
    by_signature(
        "hardshrink",
        "Where",
        lambda b, x, threshold: b.where(b.op("Abs", x) >= threshold, x, 0),
        lambda x, threshold: x * (abs(x) >= threshold),
    ),
    by_signature(
        "softshrink",
        "Max, Min and Sub",
        lambda b, x, threshold: x - x.clip(-threshold, threshold),
        lambda x, threshold: x - x.clip(-threshold, threshold),
    ),
)
