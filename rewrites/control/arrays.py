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
    """None stands at each place that is skipped."""
    return [*items[:place], *[None] * (place - len(items)), item, *items[place + 1 :]]


def _read(b: Builder, op: Op) -> Value:
    items, place = _items(op.inputs[0]), _place(op.inputs[1])
    if not -len(items) <= place < len(items) or items[place] is None:
        raise Declined(f"nothing was written at place {place} of its tensor array")
    return items[place]


def _joined(b: Builder, op: Op) -> list[Value]:
    items, axis = _items(op.inputs[0]), op.attrs["axis"]
    if not items or any(item is None for item in items):
        raise Declined("its tensor array is empty, or has an empty place")
    joined = b.stack(items, axis) if op.attrs["use_stack"] else b.concat(items, axis)
    return [joined, b.vector([x.dim(axis) if axis < x.ndim else 0 for x in items]).astype(np.int32)]


def _joined_reference(items: list[np.ndarray], *, axis: int, use_stack: int) -> tuple[np.ndarray, np.ndarray]:
    joined = np.stack(items, axis) if use_stack else np.concatenate(items, axis)
    return joined, np.array([x.shape[axis] if axis < x.ndim else 0 for x in items], np.int32)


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
        _read,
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
