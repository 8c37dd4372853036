"""Temporal shifts, folded into the convolutions after them.

frames [N·T, C, H, W] ─ shift ─ Conv k×k    →    clips [N, C, T, H, W] ─ Conv 3×k×k

Each input channel has one tap in time, and zeros in the other two. The ops between two shifts follow into the
clips' layout, so the data is transposed once on the way in, and once on the way out. Each result is also
offered as frames, and dead nodes are dropped, so any other op just reads those.
"""

from typing import Any, NamedTuple

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value

_POINTWISE = ("Add", "Clip", "HardSigmoid", "HardSwish", "LeakyRelu", "Mul", "Relu", "Sigmoid")
_POOLS = ("AveragePool", "MaxPool")


class Shift(NamedTuple):
    source: Value
    frames: int
    taps: np.ndarray
    """[C, 3]: which of the earlier, the same and the later frame each channel reads."""


def offer_shift(b: Builder, shifted: Value, source: Value, frames: int, first: int, second: int) -> None:
    """`shifted` has the channels up to `first` of the frame before, and up to `second` of the next."""
    channels = np.arange(b.fixed(source, 1, "the number of channels"))
    tap = np.where(channels < first, 0, np.where(channels < second, 2, 1))
    b.views[shifted] = Shift(source, frames, np.eye(3)[tap])


def follow(b: Builder, op: Op) -> Value | None:
    """A convolution follows only when its reader does, and so with its batch norm and bias folded in."""
    if not b.views or op.results[0].shape is None or len(op.results[0].shape) != 4 or len(op.results) > 1:
        return None
    found = [None if x is None else _clips_of(b, x) for x in op.inputs]
    if (known := next((x for x in found if x is not None), None)) is None:
        return None
    operands = []
    for x, clips in zip(op.inputs, found):
        if clips is None and x is not None and x.ndim:
            if x.ndim == 4 and x.shape[0] == op.results[0].shape[0] != 1:
                clips = _as_clips(b, x, b.fixed(known, 2, "the number of frames"))
            elif x.const is not None and x.ndim <= 3:
                clips = x.unsqueeze(1) if x.ndim == 3 else x
            else:
                return None
        operands.append(x if clips is None else clips)
    clips = b.op(op.type, *operands, **(_with_time(op.attrs, 1) if op.type in _POOLS else op.attrs))
    frames = clips.transpose(0, 2, 1, 3, 4).reshape(-1, clips.dim(1), *clips.dims[3:])
    b.views[frames] = clips
    return frames


def _clips_of(b: Builder, x: Value) -> Value | None:
    """`x` as clips, if that takes no more transposing than its convolution's input did."""
    if isinstance(view := b.views.get(x), Value):
        return view
    conv = x.made_by("Conv")
    if conv is None or conv.attrs.get("group", 1) != 1 or conv.inputs[1].const is None:
        return None
    source, weight, *bias = conv.inputs
    weight = weight.unsqueeze(2)
    clips: Value | None
    with b.in_place_of(x):
        if isinstance(shift := b.views.get(source), Shift):
            clips, weight = _as_clips(b, shift.source, shift.frames), weight * shift.taps[..., None, None]
            b.views.setdefault(shift.source, clips)
        elif (clips := _clips_of(b, source)) is None:
            return None
        return b.op("Conv", clips, weight, *bias, **_with_time(conv.attrs, weight.shape[2]))


def _as_clips(b: Builder, x: Value, frames: int) -> Value:
    if (clips := _clips_of(b, x)) is not None:
        return clips
    return x.reshape(-1, frames, *x.dims[1:]).transpose(0, 2, 1, 3, 4)


def _with_time(attrs: dict[str, Any], taps: Any) -> dict[str, Any]:
    """A window's attributes, with an axis for time before the other two."""
    first = {"kernel_shape": taps, "strides": 1, "dilations": 1}
    pads = attrs.get("pads", [0] * 4)
    longer = {name: [size, *attrs[name]] for name, size in first.items() if name in attrs}
    return attrs | longer | {"pads": [taps // 2, *pads[:2], taps // 2, *pads[2:]]}


FOLLOW_CLIPS = Rewrite("follow_clips", _POINTWISE + _POOLS, follow, "the same op on clips")
