"""affine_channel as a per-channel scale.

x ─ affine_channel(scale, bias)    →    x · scale + bias, or new weights for the convolution that made x
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from .channel_scale import scale_channels


def _channel_axis(rank: int, layout: str) -> int:
    """Paddle reads every layout but NCHW, its default "AnyLayout" too, as channels last."""
    return 1 if layout.upper() == "NCHW" else rank - 1


def lower(b: Builder, op: Op) -> Value:
    x, scale, bias = op.inputs
    return scale_channels(b, x, scale, bias, _channel_axis(x.ndim, op.attrs["data_layout"]))


def reference(x: np.ndarray, scale: np.ndarray, bias: np.ndarray, *, data_layout: str) -> np.ndarray:
    axis = _channel_axis(x.ndim, data_layout)
    return np.moveaxis(np.moveaxis(x, axis, -1) * scale + bias, -1, axis)


AFFINE_CHANNEL = Rewrite(
    "affine_channel",
    ("paddle::affine_channel", "paddle::affine_channel_"),
    lower,
    "a per-channel scale, folded into a convolution before it",
    reference,
)
