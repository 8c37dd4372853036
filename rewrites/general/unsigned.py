"""uint8, which TensorRT takes only at an engine's inputs and outputs, in a cast from or to floats.

Transpose, Slice, Less… on uint8    →    the same in FP32
Cast from uint8 to another type     →    by way of FP32, or from the floats that the ops above left
"""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from ..core.builder import Builder
from ..core.inference import COMPARISONS
from ..core.rewrite import Rewrite
from ..core.value import Op, Value

_KEEP_ELEMENTS = (
    *("Concat", "Expand", "Flatten", "Gather", "GatherElements", "GatherND", "Max", "Min", "Pad"),
    *("ReduceMax", "ReduceMin", "Reshape", "Slice", "Split", "Squeeze", "Tile", "Transpose"),
    *("Unsqueeze", "Where"),
)
_ORDERINGS = ("ArgMax", "ArgMin", *sorted(COMPARISONS))


class _Widened(NamedTuple):
    floats: Value


def in_floats(b: Builder, op: Op) -> list[Value] | Value | None:
    if not any(map(_is_bytes, op.inputs)):
        return None
    if op.type == "Cast":
        (x,) = op.inputs
        if x in b.views or op.attrs["to"] not in (TensorProto.FLOAT, TensorProto.FLOAT16):
            return b.op("Cast", _floats(b, x), **op.attrs)
        return None
    inputs = [_floats(b, x) if _is_bytes(x) else x for x in op.inputs]
    results = b.emit(Op(op.type, inputs, op.attrs), len(op.results))
    if op.type in _ORDERINGS:
        return results
    narrow = [x.astype(np.uint8) for x in results]
    b.views.update(zip(narrow, map(_Widened, results)))
    return narrow


def _is_bytes(x: Value | None) -> bool:
    return x is not None and x.type.dtype == np.uint8


def _floats(b: Builder, x: Value) -> Value:
    return b.views[x].floats if x in b.views else x.astype(np.float32)


UNSIGNED = Rewrite("unsigned", ("Cast", *_KEEP_ELEMENTS, *_ORDERINGS), in_floats, "the same op in FP32")
