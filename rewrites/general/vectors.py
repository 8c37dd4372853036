"""Ops along an axis, which TensorRT refuses for a vector.

Softmax(x [N])    →    Softmax(x as [1, N])[0]
"""

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def lower(b: Builder, op: Op) -> Value | None:
    (x,) = op.inputs
    if x.type.shape is None or x.ndim != 1:
        return None
    return b.op(op.type, x[None], **op.attrs | {"axis": 1}).squeeze(0)


VECTORS = Rewrite("vectors", ("ArgMax", "ArgMin", "LogSoftmax", "Softmax"), lower, "the same op on one row")
