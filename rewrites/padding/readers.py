"""Every standard op that meets a padded tensor, or takes a size from input elements.

Trim(padded, n) ─ op    →    op(padded) ─ Trim(…, n)

So an op that reads an NMS result sees its real rows only, and yet every shape in the engine is fixed.
"""

from collections.abc import Callable

from ..core.builder import Builder
from ..core.inference import BROADCASTING
from ..core.rewrite import ANY_OP, Declined, Rewrite
from ..core.value import Op, Value
from . import arithmetic, layout
from .markers import is_padded

_UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Cast Ceil Celu Clip Cos Cosh Elu Erf Exp Floor HardSigmoid
HardSwish IsInf IsNaN LeakyRelu Log Neg Not PRelu Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh
Softplus Softsign Sqrt Tan Tanh ThresholdedRelu"""
_REDUCTIONS = """ArgMax ArgMin ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
ReduceSumSquare"""
_PER_SAMPLE = """AveragePool BatchNormalization Conv ConvTranspose DepthToSpace DequantizeLinear
GlobalAveragePool GlobalMaxPool LayerNormalization MaxPool QuantizeLinear Resize"""

_HANDLERS: dict[str, Callable[[Builder, Op], Value | list[Value]]] = {
    **dict.fromkeys([*BROADCASTING, *_UNARY.split()], arithmetic.elementwise),
    **dict.fromkeys(_REDUCTIONS.split(), arithmetic.reduction),
    **dict.fromkeys(_PER_SAMPLE.split(), arithmetic.per_sample),
    **dict.fromkeys(["CumSum", "LogSoftmax", "Softmax"], arithmetic.along_axis),
    "MatMul": arithmetic.matmul,
    "Concat": layout.concat,
    "Expand": layout.expand,
    "Flatten": layout.reshape,
    "Gather": layout.gather,
    "GatherElements": layout.gather,
    "GatherND": layout.gather_nd,
    "NonZero": layout.nonzero,
    "Pad": layout.pad,
    "Range": layout.count_up,
    "Reshape": layout.reshape,
    "Shape": layout.shape,
    "Size": layout.shape,
    "Slice": layout.slices,
    "Split": layout.split,
    "Squeeze": layout.squeeze,
    "Tile": layout.tile,
    "Transpose": layout.transpose,
    "Unsqueeze": layout.unsqueeze,
}
_SIZE_INPUTS = {
    **dict.fromkeys(["Expand", "Reshape", "Resize", "Slice", "Split", "Tile", "TopK"], slice(1, None)),
    "NonZero": slice(None),
    "Pad": slice(1, 2),
    "Range": slice(None),
}


def follow_padding(b: Builder, op: Op) -> Value | list[Value] | None:
    sizes = op.inputs[_SIZE_INPUTS.get(op.type, slice(0))]
    if "::" in op.type or not (
        any(map(is_padded, op.inputs)) or any(x is not None and x.varies for x in sizes)
    ):
        return None
    if op.type not in _HANDLERS:
        raise Declined(f"{op.type} cannot take a size that depends on the inputs' elements")
    return _HANDLERS[op.type](b, op)


FOLLOW_PADDING = Rewrite("follow_padding", (ANY_OP,), follow_padding, "the same op on the padded tensor")
