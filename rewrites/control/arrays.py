"""Tensor arrays, followed while the graph is built, so that none is left in it.

create_array ─ array_write(a) ─ array_write(b) ─ array_to_tensor    →    Concat(a, b)
"""

from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Declined, Rewrite
from ..core.value import Op, Type, Value

ARRAY = "paddle2trt::Array"


def _array(b: Builder, items: list[Value]) -> Value:
    return b.emit(Op(ARRAY, items, {}, [Type(None, None)]))[0]


def _items(array: Value) -> list[Value]:
    if (op := array.made_by(ARRAY)) is None:
        raise Declined("what its tensor array holds depends on the inputs")
    return list(op.inputs)


def _place(index: Value) -> int:
    if index.const is None:
        raise Declined("its place in the tensor array depends on the inputs")
    return int(index.const.item())


def _written(items: list[Any], item: Any, place: int) -> list[Any]:
    return [*items[:place], item, *items[place + 1 :]]


def _joined(b: Builder, op: Op) -> list[Value]:
    items, axis = _items(op.inputs[0]), op.attrs["axis"]
    if not items:
        raise Declined("its tensor array is empty")
    items = [item.unsqueeze(axis) for item in items] if op.attrs["use_stack"] else items
    return [b.concat(items, axis), b.vector([item.dim(axis) for item in items]).astype(np.int32)]


def _joined_reference(items: list[np.ndarray], *, axis: int, use_stack: int) -> tuple[np.ndarray, np.ndarray]:
    items = [np.expand_dims(item, axis) for item in items] if use_stack else items
    return np.concatenate(items, axis), np.array([item.shape[axis] for item in items], np.int32)


def _rewrite(ops: str, apply: Any, reference: Any, lowers_to: str = "nothing") -> Rewrite:
    return Rewrite(
        ops.split()[0].rstrip("_"), tuple(f"paddle::{op}" for op in ops.split()), apply, lowers_to, reference
    )


ARRAY_REWRITES = (
    _rewrite("create_array", lambda b, op: _array(b, []), lambda **_: []),
    _rewrite(
        "array_write_",
        lambda b, op: _array(b, _written(_items(op.inputs[0]), op.inputs[1], _place(op.inputs[2]))),
        lambda items, item, place: _written(items, item, place.item()),
    ),
    _rewrite(
        "array_read slice_array_dense",
        lambda b, op: _items(op.inputs[0])[_place(op.inputs[1])],
        lambda items, place: items[place.item()],
    ),
    _rewrite(
        "array_length",
        lambda b, op: b.vector([len(_items(op.inputs[0]))]),
        lambda items: np.array([len(items)]),
        "a constant",
    ),
    _rewrite("array_to_tensor", _joined, _joined_reference, "Concat"),
    _rewrite("assign_out_ assign_array", lambda b, op: op.inputs[0], lambda x, *_: x),
)
