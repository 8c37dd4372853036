"""The mean of a distribution, which is how PP-YOLOE and PicoDet decode a distance.

Conv(Softmax(x), one 1×1 filter)    →    the sum over the channels of Softmax(x) · the filter

TensorRT fuses the sum, and the softmax before it, into a native NMS that follows. It cannot fuse the Conv.
"""

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from .convs import pads, with_bias


def as_sum(b: Builder, op: Op) -> Value | None:
    x, weight, *bias = op.inputs
    if b.settings.nms != "native" or not x.made_by("Softmax") or weight.const is None:
        return None
    if weight.const.size != x.shape[1] or weight.shape[:2] != (1, x.shape[1]):
        return None
    if pads(op) or set(op.attrs.get("strides", ())) - {1}:
        return None
    return with_bias((x * weight).sum(1, keepdims=True), bias)


EXPECTATIONS = Rewrite("expectations", ("Conv",), as_sum, "a weighted sum, before a native NMS")
