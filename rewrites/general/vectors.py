"""Ops that TensorRT refuses for a vector, or gives the wrong shape.

Softmax(x [N])    →    Softmax(x as [1, N])[0]
MatMul(x [N], y)  →    MatMul(x as [1, N], y), less that axis
"""

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def lower(b: Builder, op: Op) -> Value | None:
    (x,) = op.inputs
    if x.type.shape is None or x.ndim != 1:
        return None
    return b.op(op.type, x[None], **op.attrs | {"axis": 1}).squeeze(0)


def lower_product(b: Builder, op: Op) -> Value | None:
    x, y = op.inputs
    if x.type.shape is None or y.type.shape is None:
        return None
    if y.ndim == 1:
        return (x @ y[:, None]).squeeze(-1)
    return (x[None] @ y).squeeze(-2) if x.ndim == 1 else None


VECTORS = (
    Rewrite("vectors", ("ArgMax", "ArgMin", "LogSoftmax", "Softmax"), lower, "the same op on one row"),
    Rewrite("vector_products", ("MatMul",), lower_product, "a product of matrices"),
)
