"""A scale and a shift for each channel, put into the convolution before them where possible."""

from ..core.builder import Builder
from ..core.value import Value


def scale_channels(b: Builder, x: Value, scale: Value | None, shift: Value, axis: int) -> Value:
    """x · scale + shift, for one scale and one shift per channel."""
    if axis == 1 and (folded := into_conv(b, x, scale, shift)) is not None:
        return folded
    per_channel = [-1] + [1] * (x.ndim - 1 - axis)
    return (x if scale is None else x * scale.reshape(*per_channel)) + shift.reshape(*per_channel)


def into_conv(b: Builder, x: Value, scale: Value | None, shift: Value | None) -> Value | None:
    conv = x.made_by("Conv") or x.made_by("ConvTranspose")
    if conv is None or b.is_read_elsewhere(x):
        return None
    (data, weight), bias = conv.inputs[:2], next(iter(conv.inputs[2:]), None)
    if any(part is not None and part.const is None for part in (weight, bias, scale, shift)):
        return None
    if scale is not None:
        if conv.type == "Conv":
            weight = weight * scale.reshape(-1, *[1] * (weight.ndim - 1))
        else:  # [inputs, outputs per group, …]
            groups = conv.attrs.get("group", 1)
            grouped = weight.reshape(groups, -1, *weight.dims[1:])
            weight = (grouped * scale.reshape(groups, 1, -1, *[1] * (weight.ndim - 2))).reshape(*weight.dims)
        bias = None if bias is None else bias * scale
    if shift is not None:
        bias = shift if bias is None else shift + bias
    with b.in_place_of(x):
        return b.op(conv.type, data, weight, *[] if bias is None else [bias], **conv.attrs)
