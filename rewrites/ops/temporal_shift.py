"""temporal_shift as slices and concats.

x [N·T, C, H, W] ─ Reshape [N, T, C, H, W] ┬ channels [:c1]    ─ one frame later   ┐
                                           ├ channels [c1:c2]  ─ one frame earlier ┼ Concat ─ Reshape
                                           └ channels [c2:]    ────────────────────┘

In the form "convolution", a dense convolution that reads the result takes the shift over (clips.py).
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.sizes import scaled_size
from ..core.value import Op, Value
from .clips import offer_shift


def lower(b: Builder, op: Op) -> Value:
    (x,), frames = op.inputs, op.attrs["seg_num"]
    axis = 4 if op.attrs["data_format"] == "NHWC" else 2
    clips = x.reshape(-1, frames, *x.dims[1:])
    first, second = (scaled_size(b, clips, axis, np.float32(n * op.attrs["shift_ratio"])) for n in (1, 2))

    def shifted(part: Value, later: bool) -> Value:
        if part.shape[axis] == 0:
            return part
        blank = b.full([part.dim(0), 1, *part.dims[2:]], 0, x.dtype)
        return b.concat([blank, part[:, :-1]] if later else [part[:, 1:], blank], 1)

    parts = [
        shifted(clips.slice(axis, 0, first), later=True),
        shifted(clips.slice(axis, first, second), later=False),
        clips.slice(axis, second),
    ]
    result = b.concat(parts, axis).reshape(*x.dims)
    wanted = b.settings.form("temporal_shift") == "convolution" and axis == 2
    if wanted and first.const is not None and second.const is not None:
        offer_shift(b, result, x, frames, first.const.item(), second.const.item())
    return result


def reference(x: np.ndarray, *, seg_num: int, shift_ratio: float, data_format: str) -> np.ndarray:
    last = data_format == "NHWC"
    clips = np.moveaxis(x.reshape(-1, seg_num, *x.shape[1:]), 4 if last else 2, 2)
    first, second = (int(np.float32(n * clips.shape[2]) * np.float32(shift_ratio)) for n in (1, 2))
    out = np.zeros_like(clips)
    out[:, 1:, :first] = clips[:, :-1, :first]
    out[:, :-1, first:second] = clips[:, 1:, first:second]
    out[:, :, second:] = clips[:, :, second:]
    return np.moveaxis(out, 2, 4 if last else 2).reshape(x.shape)


TEMPORAL_SHIFT = Rewrite(
    "temporal_shift", ("paddle::temporal_shift",), lower, "slices and concats", reference
)
