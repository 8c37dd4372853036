"""pad and pad3d.

a constant, added by fixed amounts    →    Pad
reflect, replicate, circular          →    Gather on each axis that changes
any other constant                    →    that Gather, and Where
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from ..padding.markers import untrim
from .signature import numbers

_NUMPY_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _amounts(listed: Sequence[Any], data_format: str | None) -> dict[int, tuple[Any, Any]]:
    """pad lists every axis from the first; pad3d lists width, height and depth."""
    axes = (
        range(len(listed) // 2) if data_format is None else (4, 3, 2) if data_format == "NCDHW" else (3, 2, 1)
    )
    return dict(zip(axes, zip(listed[::2], listed[1::2])))


def lower(b: Builder, op: Op) -> Value:
    x, operand = op.operands
    if op.type == "paddle::pad":
        listed, fill = (
            [b.constant(n, np.int64) for n in op.attrs["paddings"]],
            operand.reshape().astype(x.dtype),
        )
    else:
        listed, fill = b.scalars(operand), b.constant(np.array(op.attrs["pad_value"]).astype(x.dtype))
    amounts = {
        axis: (before, after)
        for axis, (before, after) in _amounts(listed, op.attrs.get("data_format")).items()
        if not before.const == after.const == 0
    }
    mode = op.attrs.get("mode", "constant")
    if (
        mode == "constant"
        and x.dtype.kind == "f"
        and fill.const is not None
        and amounts.keys().isdisjoint(untrim(b, x)[1])
        and all(n.const is not None and n.const >= 0 for n in listed)
    ):
        pads = [amounts.get(axis, (0, 0))[side] for side in (0, 1) for axis in range(x.ndim)]
        return b.op("Pad", x, b.vector(pads), fill) if amounts else x
    for axis, (before, after) in amounts.items():
        size = b.value(x.dim(axis), np.int64)
        places = b.arange(size + before + after) - before
        padded = x.take(_source(b, places, size, mode), axis)
        inside = ((places >= 0) & (places < size)).unsqueeze(*range(1, x.ndim - axis))
        x = b.where(inside, padded, fill) if mode == "constant" else padded
    return x


def _source(b: Builder, places: Value, size: Value, mode: str) -> Value:
    if mode == "reflect":
        places = b.maximum(places, -places)
        return b.minimum(places, size * 2 - 2 - places)
    if mode == "circular":
        rest = places - places / size * size
        return b.where(rest < 0, rest + size, rest)
    return places.clip(0, size - 1)


def reference(
    x: np.ndarray,
    operand: Any,
    *,
    paddings: Sequence[int] = (),
    mode: str = "constant",
    pad_value: float = 0,
    data_format: str | None = None,
) -> np.ndarray:
    listed, fill = (paddings, operand.item()) if data_format is None else (numbers(operand), pad_value)
    amounts = np.array([_amounts(listed, data_format).get(axis, (0, 0)) for axis in range(x.ndim)])
    options: dict[str, Any] = (
        {"constant_values": fill} if mode == "constant" else {"mode": _NUMPY_MODES[mode]}
    )
    padded = np.pad(x, amounts.clip(0), **options)
    return padded[tuple(slice(-before, after or None) for before, after in amounts.clip(max=0))]


PAD = Rewrite("pad", ("paddle::pad", "paddle::pad3d"), lower, "Pad, or Gather", reference)
