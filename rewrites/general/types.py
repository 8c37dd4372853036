"""Element types that TensorRT lacks, or lacks for one op.

Cast to FP64                       →    Cast to FP32
an int64 constant beyond int32     →    clipped, where the target has no int64 and that changes nothing
Where or Equal on bools            →    logic
Less, Greater… on bools            →    the same on int32
Gather, Slice, Concat… on bools    →    the same on int32, where the target cannot move bools
Clip, Relu, ArgMax… on integers    →    Min and Max, or FP32
Sign and Mod on integers           →    comparisons and division
"""

import numpy as np
from onnx import TensorProto

from ..core.builder import Builder
from ..core.inference import COMPARISONS
from ..core.rewrite import ANY_OP, Declined, Rewrite
from ..core.value import END, Op, Value
from ..ops.rounding import divide

_SATURATING = COMPARISONS | {"Clip", "Max", "Min", "Slice"}
_MOVES = (
    *("Concat", "Expand", "Gather", "GatherElements", "GatherND", "Pad"),
    *("ScatterElements", "ScatterND", "Slice", "Split", "Tile"),
)
_ORDERINGS = tuple(sorted(COMPARISONS - {"Equal"}))


def narrow_cast(b: Builder, op: Op) -> Value | None:
    if op.attrs["to"] == TensorProto.DOUBLE:
        return op.inputs[0].astype(np.float32)
    x = op.inputs[0]
    if (
        op.attrs["to"] == TensorProto.BOOL
        and (cast := x.made_by("Cast"))
        and cast.inputs[0].type.dtype == bool
    ):
        return cast.inputs[0]
    return None


def narrow_constants(b: Builder, op: Op) -> list[Value] | None:
    if b.settings.target.int64 or "::" in op.type or not any(map(_is_too_wide, op.inputs)):
        return None
    if op.type not in _SATURATING:
        raise Declined(f"it holds an integer beyond 32 bits, and {b.settings.target.name} has no int64")
    inputs = [b.constant(x.const.clip(-END, END)) if _is_too_wide(x) else x for x in op.inputs]
    return b.emit(Op(op.type, inputs, op.attrs), len(op.results))


def _is_too_wide(x: Value | None) -> bool:
    if x is None or x.const is None or x.dtype != np.int64:
        return False
    return bool(((x.const < -END - 1) | (x.const > END)).any())


def without_bools(b: Builder, op: Op) -> Value | None:
    if op.inputs[1].type.dtype != bool:
        return None
    return b.where(*op.inputs) if op.type == "Where" else ~b.op("Xor", *op.inputs)


def bools_as_integers(b: Builder, op: Op) -> list[Value] | None:
    if op.inputs[0].type.dtype != bool or (op.type in _MOVES and b.settings.target.moves_bools):
        return None
    inputs = [x.astype(np.int32) if x is not None and x.dtype == bool else x for x in op.inputs]
    return [x.astype(bool) for x in b.emit(Op(op.type, inputs, op.attrs), len(op.results))]


def without_integers(b: Builder, op: Op) -> Value | None:
    x, *rest = op.inputs
    if x.type.dtype is None or x.dtype.kind == "f":
        return None
    if op.type == "Relu":
        return b.maximum(x, 0)
    if op.type == "Sign":
        return (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)
    if op.type == "Mod":
        return x - x / rest[0] * rest[0] if op.attrs.get("fmod") else divide(b, x, rest[0])[1]
    if op.type == "Clip":
        low, high = [*rest, None, None][:2]
        x = x if low is None else b.maximum(x, low)
        return x if high is None else b.minimum(x, high)
    with b.in_fp32():
        return b.op(op.type, x.astype(np.float32), **op.attrs)


def fill(b: Builder, op: Op) -> Value:
    """TensorRT 8.5 fills with FP32 only, but expands any type."""
    value = op.attrs.get("value", np.zeros(1, np.float32))
    return b.op("Expand", b.constant(value.reshape(())), op.inputs[0])


TYPE_REWRITES = (
    Rewrite("narrow_cast", ("Cast",), narrow_cast, "a cast to FP32"),
    Rewrite("narrow_constants", (ANY_OP,), narrow_constants, "constants that fit int32"),
    Rewrite("without_bools", ("Equal", "Where"), without_bools, "logic"),
    Rewrite(
        "without_integers",
        ("ArgMax", "ArgMin", "Clip", "Mod", "Relu", "Sign"),
        without_integers,
        "Min and Max, or FP32",
    ),
    Rewrite("bools_as_integers", _MOVES + _ORDERINGS, bools_as_integers, "the same op on int32"),
    Rewrite("fill", ("ConstantOfShape",), fill, "Expand"),
)
