"""The result types of one standard op, from what is known of its inputs.

ONNX's own inference does most ops. Those whose shape comes from an input's elements are done here,
because those elements are often known only as symbols.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from paddle2trt.plugins.targets import OPSET

from . import dims
from .dims import Dim, ShapeError
from .value import END, Op, Type, Value

COMPARISONS = frozenset({"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"})
BROADCASTING = COMPARISONS | {
    *("Add", "And", "Div", "Max", "Mean", "Min", "Mod", "Mul", "Or", "Pow", "Sub", "Sum", "Where", "Xor")
}
_LARGEST_PARAMETER = 64
_Dims = Sequence[Dim | None]


def infer(op: Op, count: int) -> list[Type]:
    present = [x for x in op.inputs if x is not None]
    if any(x.type.dtype is None for x in present):
        return [Type(None, None)] * count
    if all(x.type.shape is not None for x in present):
        if op.type in BROADCASTING:
            dtype = np.dtype(bool) if op.type in COMPARISONS else present[op.type == "Where"].dtype
            return [Type(dtype, tuple(dims.broadcast([x.shape for x in present])))]
        if op.type in _BY_SYMBOLS and (shape := _BY_SYMBOLS[op.type](op)) is not None:
            return [Type(present[0].dtype, tuple(shape))]
    return _ask_onnx(op, count)


def elements(x: Value | None) -> list[Dim] | None:
    """A short integer tensor's elements, as numbers or symbols."""
    known = None if x is None else x.const if x.const is not None else x.symbols
    return None if known is None else known.ravel().tolist()


def as_node(op: Op, count: int) -> onnx.NodeProto:
    """The op alone, reading i0, i1, … and writing o0, o1, …"""
    attrs = {k: numpy_helper.from_array(v) if isinstance(v, np.ndarray) else v for k, v in op.attrs.items()}
    inputs = ["" if x is None else f"i{n}" for n, x in enumerate(op.inputs)]
    return helper.make_node(op.type, inputs, [f"o{n}" for n in range(count)], **attrs)


def _ask_onnx(op: Op, count: int) -> list[Type]:
    node = as_node(op, count)
    named = {name: x for name, x in zip(node.input, op.inputs) if name}
    types = {
        name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(x.dtype), x.type.shape)
        for name, x in named.items()
    }
    data = {
        name: numpy_helper.from_array(x.const, name)
        for name, x in named.items()
        if x.const is not None and x.const.size <= _LARGEST_PARAMETER
    }
    schema = onnx.defs.get_schema(op.type, OPSET)
    try:
        found = onnx.shape_inference.infer_node_outputs(schema, node, types, data)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise ShapeError(f"{op.type} rejects its inputs {op.inputs}: {error}") from None
    return [_read(found[name].tensor_type) if name in found else Type(None, None) for name in node.output]


def _read(proto: onnx.TypeProto.Tensor) -> Type:
    shape = tuple(d.dim_value if d.HasField("dim_value") else d.dim_param or None for d in proto.shape.dim)
    if any(isinstance(dim, int) and dim < 0 for dim in shape):
        raise ShapeError(f"the input is too small: a result would have the shape {list(shape)}")
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(proto.elem_type)) if proto.elem_type else None
    return Type(dtype, shape if proto.HasField("shape") else None)


def _reshape(op: Op) -> _Dims | None:
    old, wanted = op.inputs[0].shape, elements(op.inputs[1])
    if wanted is None:
        return None
    copies = not op.attrs.get("allowzero")
    new = [old[axis] if dim == 0 and copies else dim for axis, dim in enumerate(wanted)]
    size, placed = dims.product(old), dims.product(dim for dim in new if dim != -1)
    rest = dims.quotient(size, placed)
    if isinstance(size, int) and isinstance(placed, int) and (rest is None if -1 in new else size != placed):
        raise ShapeError(f"the shape {list(old)} cannot be reshaped to {wanted}")
    if -1 in new:
        return [rest if dim == -1 else dim for dim in new]
    unknown = [axis for axis, dim in enumerate(new) if isinstance(dim, str)]
    if len(unknown) == 1:
        others = dims.product(dim for dim in new if isinstance(dim, int))
        new[unknown[0]] = dims.quotient(size, others) or new[unknown[0]]
    return new


def _expand(op: Op) -> _Dims | None:
    wanted = elements(op.inputs[1])
    return None if wanted is None else dims.broadcast([op.inputs[0].shape, wanted])


def _tile(op: Op) -> _Dims | None:
    repeats = elements(op.inputs[1])
    return None if repeats is None else [dims.product(pair) for pair in zip(op.inputs[0].shape, repeats)]


def _range(op: Op) -> _Dims:
    start, stop, step = ((elements(x) or ["?"])[0] for x in op.inputs)
    if isinstance(start, str) or isinstance(step, str) or stop == "?":
        return [None]
    if isinstance(stop, str):
        return [stop if (start, step) == (0, 1) else None]
    return [max(math.ceil((stop - start) / step), 0)]


def _resize(op: Op) -> _Dims | None:
    return elements(op.inputs[3]) if len(op.inputs) == 4 else None


def _concat(op: Op) -> _Dims | None:
    shapes = [x.shape for x in op.inputs]
    if len({len(shape) for shape in shapes}) > 1:
        return None
    result: list[Dim | None] = []
    for axis, column in enumerate(zip(*shapes)):
        numbers = {dim for dim in column if isinstance(dim, int)}
        if axis == op.attrs["axis"] % len(shapes[0]):
            result.append(dims.total(column))
        elif len(numbers) > 1:
            raise ShapeError(f"the shapes {', '.join(str(list(s)) for s in shapes)} cannot be concatenated")
        else:
            result.append(next(iter(numbers), column[0]))
    return result


def slice_parameters(op: Op) -> list[tuple[int, Any, Any, Any]] | None:
    """A Slice's (axis, start, end, step) for each axis that it cuts. Each bound is a number or a symbol."""
    starts, ends, axes, steps = map(elements, [*op.inputs, None, None][1:5])
    if starts is None or ends is None:
        return None
    places = [int(axis) % op.inputs[0].ndim for axis in axes or range(len(starts))]
    return list(zip(places, starts, ends, steps or [1] * len(starts)))


def _slice(op: Op) -> _Dims | None:
    if (parameters := slice_parameters(op)) is None:
        return None
    shape = list(op.inputs[0].shape)
    for axis, start, end, step in parameters:
        size = shape[axis]
        if start == 0 and step == 1 and (end == size or (isinstance(end, int) and end >= END)):
            continue
        known = all(isinstance(n, int) for n in (size, start, end, step))
        shape[axis] = len(range(size)[start:end:step]) if known else None
    return shape


_BY_SYMBOLS: dict[str, Callable[[Op], _Dims | None]] = {
    "Concat": _concat,
    "Expand": _expand,
    "Range": _range,
    "Reshape": _reshape,
    "Resize": _resize,
    "Slice": _slice,
    "Tile": _tile,
}
