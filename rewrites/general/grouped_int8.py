"""A quantized depthwise convolution. TensorRT 8.5 computes a network of them wrongly in INT8, with no error.

Conv(x, W ─ Q ─ DQ, group > 1)    →    Conv(x, W rounded to the same steps)
"""

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def in_floats(b: Builder, op: Op) -> Value | None:
    x, weight, *bias = op.inputs
    if b.settings.target.int8_everywhere or op.attrs.get("group", 1) == 1:
        return None
    if not (dequantize := weight.made_by("DequantizeLinear")):
        return None
    if not (quantize := dequantize.inputs[0].made_by("QuantizeLinear")):
        return None
    real, step = quantize.inputs[:2]
    step = step.reshape(-1, *[1] * (real.ndim - 1 - quantize.attrs.get("axis", 1) % real.ndim))
    return b.op("Conv", x, b.op("Round", real / step).clip(-128, 127) * step, *bias, **op.attrs)


GROUPED_INT8 = Rewrite("grouped_int8", ("Conv",), in_floats, "the same convolution in floats")
