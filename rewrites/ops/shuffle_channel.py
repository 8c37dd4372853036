"""shuffle_channel as a transpose of the channel groups.

x [N, C, H, W] ─ Reshape [N, groups, C/groups, H, W] ─ Transpose ─ Reshape [N, C, H, W]
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def lower(b: Builder, op: Op) -> Value:
    (x,), groups = op.inputs, op.attrs["group"]
    n, c, h, w = x.dims
    return x.reshape(n, groups, b.value(c) / groups, h, w).transpose(0, 2, 1, 3, 4).reshape(n, c, h, w)


def reference(x: np.ndarray, *, group: int) -> np.ndarray:
    return x.reshape(len(x), group, -1, *x.shape[2:]).swapaxes(1, 2).reshape(x.shape)


SHUFFLE_CHANNEL = Rewrite(
    "shuffle_channel", ("paddle::shuffle_channel",), lower, "Reshape, Transpose, Reshape", reference
)
