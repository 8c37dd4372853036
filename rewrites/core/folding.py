"""Computing an op while the graph is built: on constants, or on the symbols of a shape."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from . import dims
from .inference import as_node, slice_parameters
from .session import session_for
from .value import Op

MAX_GROWTH = 1 << 18
"""Folding may add this many elements to the file. Past it, the op stays, and TensorRT computes it."""

RANDOM = frozenset(
    {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
)
_NEVER = RANDOM | {"QuantizeLinear", "DequantizeLinear"}


def fold(op: Op) -> list[np.ndarray] | None:
    """The results of an op whose inputs are all constant."""
    present = [x for x in op.inputs if x is not None]
    if op.type in _NEVER or any(x.const is None for x in present):
        return None
    shapes = [dims.static(r.shape) for r in op.results if r.shape is not None and None not in r.shape]  # type: ignore[arg-type]
    if sum(math.prod(shape or ()) for shape in shapes) > sum(x.const.size for x in present) + MAX_GROWTH:
        return None
    arrays = [None if x is None else x.const for x in op.inputs]
    if (compute := _MOVES.get(op.type) or _ARITHMETIC.get(op.type)) is None:
        return _ask_onnxruntime(op)
    with np.errstate(all="ignore"):
        return [np.asarray(compute(op, *arrays)).astype(op.results[0].dtype, copy=False)]


def fold_symbols(op: Op) -> np.ndarray | None:
    """The elements of an integer result, as dimensions. None marks one that cannot be spelled."""
    if op.type == "Shape" and op.inputs[0].type.shape is not None:
        return np.array(op.inputs[0].shape[op.attrs.get("start") : op.attrs.get("end")], object)
    if op.type == "Size" and op.inputs[0].type.shape is not None:
        return np.array(dims.product(op.inputs[0].shape), object)
    if op.type not in _MOVES and op.type not in _DIM_ARITHMETIC:
        return None
    data_count = len(op.inputs) if op.type == "Concat" or op.type in _DIM_ARITHMETIC else 1
    data, parameters = op.inputs[:data_count], op.inputs[data_count:]
    if any(x.dtype.kind != "i" or (x.const is None and x.symbols is None) or x.weight for x in data):
        return None
    if any(x is not None and x.const is None for x in parameters):
        return None
    arrays = [x.symbols if x.const is None else x.const.astype(object) for x in data]
    if op.type in _DIM_ARITHMETIC:
        return np.array(np.frompyfunc(_DIM_ARITHMETIC[op.type], 2, 1)(*arrays), object)
    return np.array(
        _MOVES[op.type](op, *arrays, *(None if x is None else x.const for x in parameters)), object
    )


def _ask_onnxruntime(op: Op) -> list[np.ndarray] | None:
    from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

    node = as_node(op, len(op.results))
    feeds = {name: x.const for name, x in zip(node.input, op.inputs) if name}
    try:
        session = session_for([node], {name: x.dtype for name, x in feeds.items()}, node.output, light=True)
    except NoKernel:
        return None
    return session.run(None, feeds)


def _slice(op: Op, x: np.ndarray, *_: Any) -> np.ndarray:
    index = [slice(None)] * x.ndim
    for axis, start, end, step in slice_parameters(op) or ():
        index[axis] = slice(start, end, step)
    return x[tuple(index)]


def _reshaped(op: Op, x: np.ndarray, *_: Any) -> np.ndarray:
    return x.reshape(op.results[0].shape)  # type: ignore[arg-type]


def _gather(op: Op, x: np.ndarray, indices: np.ndarray) -> np.ndarray:
    try:
        return x.take(indices, op.attrs.get("axis", 0))
    except IndexError as error:
        raise dims.ShapeError(str(error)) from None


def _divide(op: Op, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x / y if x.dtype.kind == "f" else np.sign(x) * np.sign(y) * (abs(x) // abs(y))


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda op, *arrays: function(*arrays)


_MOVES: dict[str, Any] = {
    "Cast": lambda op, x: x,
    "Concat": lambda op, *parts: np.concatenate(parts, op.attrs["axis"]),
    "Expand": lambda op, x, _: np.broadcast_to(x, op.results[0].shape).copy(),
    "Flatten": _reshaped,
    "Gather": _gather,
    "Reshape": _reshaped,
    "Slice": _slice,
    "Squeeze": _reshaped,
    "Transpose": lambda op, x: x.transpose(op.attrs.get("perm")),
    "Unsqueeze": _reshaped,
}
_ARITHMETIC: dict[str, Any] = {
    "Add": _plain(np.add),
    "And": _plain(np.logical_and),
    "Div": _divide,
    "Equal": _plain(np.equal),
    "Greater": _plain(np.greater),
    "GreaterOrEqual": _plain(np.greater_equal),
    "Less": _plain(np.less),
    "LessOrEqual": _plain(np.less_equal),
    "Max": lambda op, *arrays: reduce(np.maximum, arrays),
    "Min": lambda op, *arrays: reduce(np.minimum, arrays),
    "Mul": _plain(np.multiply),
    "Not": _plain(np.logical_not),
    "Or": _plain(np.logical_or),
    "Range": lambda op, start, _, step: start + step * np.arange(op.results[0].shape[0]),
    "Sqrt": _plain(np.sqrt),
    "Sub": _plain(np.subtract),
    "Where": _plain(np.where),
}
_DIM_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": lambda x, y: dims.total([x, y]),
    "Div": dims.quotient,
    "Mul": lambda x, y: dims.product([x, y]),
    "Sub": lambda x, y: dims.total([x, dims.product([y, -1])]),
}
