"""The five interpolation ops.

TensorRT's Resize samples at in/out    →    Resize, wherever Paddle's positions are the same
a fractional scale, uneven nearest,    →    on each axis: Gather the neighbours at Paddle's positions,
or bicubic                                  and add them up with their weights
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Declined, Rewrite
from ..core.sizes import scaled_size
from ..core.value import Op, Value
from .signature import moved, numbers

_CUBIC = -0.75
_NEW_RULES = "since_paddle_3_3"
"""An attribute that export sets, by the Paddle that read the model."""


@dataclass(frozen=True)
class _Sampling:
    method: str
    corners: bool
    half_pixel: bool
    lone_sample_at_origin: bool
    """Where an axis shrinks to one place, it takes a ratio of zero."""

    @classmethod
    def of(cls, attrs: dict[str, Any]) -> "_Sampling":
        method, corners = attrs["interp_method"], bool(attrs["align_corners"])
        centred = method == "bicubic" or (method != "nearest" and attrs["align_mode"] == 0)
        lone = method in ("bilinear", "bicubic") or (method != "nearest" and not attrs.get(_NEW_RULES))
        return cls(method, corners, centred and not corners, lone)


def lower(b: Builder, op: Op) -> Value:
    x, out_size, size_list, scale_tensor = op.operands
    how, rank = _Sampling.of(op.attrs), x.ndim - 2
    last = op.attrs["data_format"].endswith("C")
    x = moved(x, -1, 1) if last else x
    if scale_tensor is not None and scale_tensor.const is None and not size_list:
        raise Declined("its scale is computed at run time")
    scales = _scales(op.attrs, None if scale_tensor is None else scale_tensor.const, rank, bool(size_list))
    if size_list or out_size is not None:
        sizes = b.scalars(size_list or out_size)
    elif scales:
        sizes = [scaled_size(b, x, 2 + n, scale) for n, scale in enumerate(scales)]
    else:
        sizes = [b.constant(size, np.int64) for size in _attribute_sizes(op.attrs, rank)]
    if any(size.varies for size in sizes):
        raise Declined("its size depends on the inputs' elements")
    if all(size.const == dim for size, dim in zip(sizes, x.shape[2:])):
        return op.inputs[0]
    ratios = [_ratio(b, x, 2 + n, size, scales[n] if scales else None, how) for n, size in enumerate(sizes)]
    if all(
        _resize_agrees(b, x, 2 + n, sizes[n], scales[n] if scales else None, ratios[n], how)
        for n in range(rank)
    ):
        x = _resize(b, x, sizes, how)
    else:
        for n in range(rank):
            x = _sample_axis(b, x, 2 + n, sizes[n], ratios[n], how)
    return moved(x, 1, -1) if last else x


def _scales(attrs: dict[str, Any], given: np.ndarray | None, rank: int, sized: bool) -> list[Any]:
    """One for each axis, or none. A list of sizes overrides them, but a tensor of sizes does not.

    They have the type in which Paddle computes sizes and ratios. Where size · scale is whole, that decides.
    """
    kind = np.float64 if attrs.get(_NEW_RULES) else np.float32
    listed = list(attrs.get("scale", []) if given is None else given.ravel())
    scales = (listed * rank)[:rank] if given is not None else listed[:rank]
    return [kind(s) for s in scales] if not sized and len(scales) == rank and min(scales) > 0 else []


def _attribute_sizes(attrs: dict[str, Any], rank: int) -> list[int]:
    return [attrs[name] for name in ("out_d", "out_h", "out_w")[-rank:]]


def _ratio(b: Builder, x: Value, axis: int, size: Value, scale: float | None, how: _Sampling) -> Value:
    old, new = b.value(x.dim(axis), np.float32), size.astype(np.float32)
    if how.corners:
        return b.where(new > 1, (old - 1) / b.maximum(new - 1, 1), 0)
    ratio = b.constant(1 / scale, np.float32) if scale else old / new
    return b.where(new > 1, ratio, 0) if how.lone_sample_at_origin else ratio


def _resize_agrees(
    b: Builder, x: Value, axis: int, size: Value, scale: float | None, ratio: Value, how: _Sampling
) -> bool:
    old = x.shape[axis]
    if how.method == "nearest":
        # Only a whole factor, and only if Paddle's rounding does not fall short of a boundary.
        if how.corners or ratio.const is None or ratio.const <= 0:
            return False
        factor = round(1 / float(ratio.const))
        exact = size.const == old * factor if size.const is not None else scale == factor
        places = np.arange(b.largest(x, axis) * factor)
        return (
            bool(exact)
            and (((places.astype(np.float32) * ratio.const).astype(int)) == places // factor).all()
        )
    if how.method == "bicubic" or size.const == 1:
        return False
    if how.corners or scale is None:
        return True
    return (
        isinstance(old, int) and size.const == old * float(scale)
        if size.const is not None
        else scale.is_integer()
    )


def _resize(b: Builder, x: Value, sizes: Sequence[Value], how: _Sampling) -> Value:
    positions = "align_corners" if how.corners else "half_pixel" if how.half_pixel else "asymmetric"
    mode = "nearest" if how.method == "nearest" else "linear"
    shape = b.vector([x.dim(0), x.dim(1), *sizes])
    return b.op(
        "Resize",
        x,
        None,
        None,
        shape,
        mode=mode,
        nearest_mode="floor",
        coordinate_transformation_mode=positions,
    )


def _sample_axis(b: Builder, x: Value, axis: int, size: Value, ratio: Value, how: _Sampling) -> Value:
    last = b.value(x.dim(axis), np.int64) - 1
    with b.in_fp32():
        steps = b.arange(size, np.float32)
        position = (steps + 0.5) * ratio - 0.5 if how.half_pixel else steps * ratio
        if how.method == "nearest":
            position = position + 0.5 * how.corners
        elif how.method != "bicubic":
            position = b.maximum(position, 0)
        floor = b.op("Floor", position)
        taps = _taps(position - floor, how.method)
    parts = [x.take((floor.astype(np.int64) + offset).clip(0, last), axis) for offset in taps]
    if how.method == "nearest":
        return parts[0]
    weights = [weight.unsqueeze(*range(1, x.ndim - axis)).astype(x.dtype) for weight in taps.values()]
    return sum((part * weight for part, weight in zip(parts[1:], weights[1:])), parts[0] * weights[0])


def _taps(t: Any, method: str) -> dict[int, Any]:
    """The weight of each neighbour, by its distance from the place before the position."""
    if method == "nearest":
        return {0: t * 0 + 1}
    if method != "bicubic":
        return {0: 1 - t, 1: t}

    def near(d: Any) -> Any:
        return (d * (_CUBIC + 2) - (_CUBIC + 3)) * d * d + 1

    def far(d: Any) -> Any:
        return ((d * _CUBIC - 5 * _CUBIC) * d + 8 * _CUBIC) * d - 4 * _CUBIC

    return {-1: far(t + 1), 0: near(t), 1: near(1 - t), 2: far(2 - t)}


def reference(x: np.ndarray, out_size: Any, size_list: Any, scale_tensor: Any, **attrs: Any) -> np.ndarray:
    how, rank = _Sampling.of(attrs), x.ndim - 2
    axes = range(1, rank + 1) if attrs["data_format"].endswith("C") else range(2, rank + 2)
    scales = _scales(attrs, scale_tensor, rank, bool(size_list))
    if size_list or out_size is not None:
        sizes = numbers(size_list or out_size)
    else:
        scaled = [int(scale.dtype.type(x.shape[axis]) * scale) for axis, scale in zip(axes, scales)]
        sizes = scaled or _attribute_sizes(attrs, rank)
    if sizes == [x.shape[axis] for axis in axes]:
        return x
    for n, (axis, new) in enumerate(zip(axes, sizes)):
        old, steps = x.shape[axis], np.arange(new, dtype=np.float32)
        ratio = (old - 1) / max(new - 1, 1) if how.corners else 1 / scales[n] if scales else old / new
        ratio = 0 if new == 1 and how.lone_sample_at_origin else ratio
        position = (steps + 0.5) * np.float32(ratio) - 0.5 if how.half_pixel else steps * np.float32(ratio)
        position = position + 0.5 * (how.corners and how.method == "nearest")
        position = position if how.method == "bicubic" else position.clip(0)
        floor, moved = np.floor(position), np.moveaxis(x, axis, -1)
        taps = _taps(position - floor, how.method).items()
        mixed = sum(
            moved[..., (floor.astype(int) + offset).clip(0, old - 1)] * weight for offset, weight in taps
        )
        x = np.moveaxis(np.asarray(mixed), -1, axis).astype(x.dtype)
    return x


INTERPOLATE = Rewrite(
    "interpolate",
    tuple(f"paddle::{method}_interp" for method in ("nearest", "linear", "bilinear", "bicubic", "trilinear")),
    lower,
    "Resize, or weighted gathers",
    reference,
)
