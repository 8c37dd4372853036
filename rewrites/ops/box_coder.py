"""box_coder as arithmetic.

encode: targets [N, 4], priors [M, 4]      →    (offset / size, log(size ratio)) / variance: [N, M, 4]
decode: deltas [N, M, 4], priors on `axis` →    corners [N, M, 4]
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def decode(priors: Any, deltas: Any, border: int, exp: Callable[[Any], Any]) -> list[Any]:
    """The low and high corners. It serves Values and arrays alike."""
    size = priors[..., 2:] - priors[..., :2] + border
    centre = deltas[..., :2] * size + (priors[..., :2] + size * 0.5)
    half = exp(deltas[..., 2:]) * size * 0.5
    return [centre - half, centre + half - border]


def _encode(priors: Any, targets: Any, border: int, log_abs: Callable[[Any], Any]) -> list[Any]:
    size, low, high = priors[..., 2:] - priors[..., :2] + border, targets[:, None, :2], targets[:, None, 2:]
    return [
        ((low + high) * 0.5 - (priors[..., :2] + size * 0.5)) / size,
        log_abs((high - low + border) / size),
    ]


def lower(b: Builder, op: Op) -> Value:
    priors, variance, targets = op.inputs
    border = 1 - op.attrs["box_normalized"]
    variance = (
        b.constant([op.attrs.get("variance", [1] * 4)], targets.dtype) if variance is None else variance
    )
    if op.attrs["code_type"] == "encode_center_size":
        return (
            b.concat(_encode(priors, targets, border, lambda x: b.op("Log", b.op("Abs", x))), -1) / variance
        )
    if op.attrs["axis"]:
        priors, variance = priors[:, None], variance[:, None]
    return b.concat(decode(priors, targets * variance, border, lambda x: b.op("Exp", x)), -1)


def reference(
    priors: np.ndarray,
    given: np.ndarray | None,
    targets: np.ndarray,
    *,
    code_type: str,
    box_normalized: int,
    axis: int,
    variance: Sequence[float] = (1, 1, 1, 1),
) -> np.ndarray:
    spread = np.array([variance], targets.dtype) if given is None else given
    if code_type == "encode_center_size":
        return (
            np.concatenate(_encode(priors, targets, 1 - box_normalized, lambda x: np.log(abs(x))), -1)
            / spread
        )
    priors, spread = np.expand_dims(priors, axis), np.expand_dims(spread, axis)
    return np.concatenate(decode(priors, targets * spread, 1 - box_normalized, np.exp), -1)


BOX_CODER = Rewrite("box_coder", ("paddle::box_coder",), lower, "arithmetic", reference, decodes_boxes=True)
