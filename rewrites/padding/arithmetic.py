"""Ops that compute on a padded tensor. Across a padded axis, the padding is first set to a neutral value."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Declined
from ..core.value import END, Op, Value
from .markers import trim, untrim


def align(
    b: Builder, operands: Sequence[Value], skip: int | None = None
) -> tuple[list[Value], dict[int, Value]]:
    """A broadcast's operands, padded alike, and its result's true sizes. `skip` counts from the end."""
    rank = max(x.ndim for x in operands)
    padded, own = (list(each) for each in zip(*(untrim(b, x) for x in operands)))
    sizes = {}
    for back in sorted({axis - x.ndim for x, cuts in zip(operands, own) for axis in cuts} - {skip}):
        users = [n for n, x in enumerate(operands) if x.ndim >= -back and x.shape[back] != 1]
        true_sizes = [own[n].get(operands[n].ndim + back, operands[n].dim(back)) for n in users]
        size = next(size for size in true_sizes if isinstance(size, Value) and size.varies)
        for other in true_sizes:
            if other is not size:
                b.limit(~size.equals(other), "two tensors that are combined have different lengths")
        if len({padded[n].shape[back] for n in users}) > 1:
            room = min(b.largest(padded[n], back) for n in users)
            for n in users:
                padded[n] = b.pad_to(padded[n], back, room)
        sizes[rank + back] = size
    return padded, sizes


def masked(b: Builder, padded: Value, sizes: dict[int, Value], axes: Sequence[int], fill: float) -> Value:
    for axis in sizes.keys() & set(axes):
        real = (b.arange(padded.dim(axis)) < sizes[axis]).unsqueeze(*range(1, padded.ndim - axis))
        padded = b.where(real, padded, fill if padded.dtype.kind == "f" else int(np.clip(fill, -END, END)))
    return padded


def elementwise(b: Builder, op: Op) -> Value:
    padded, sizes = align(b, [x for x in op.inputs if x is not None])
    if op.type in ("Div", "Mod") and padded[1].dtype.kind != "f":
        padded[1] = b.where(padded[1].equals(0), 1, padded[1])
    rest = iter(padded)
    return trim(b, b.op(op.type, *(None if x is None else next(rest) for x in op.inputs), **op.attrs), sizes)


def reduction(b: Builder, op: Op) -> Value:
    x, sizes = untrim(b, op.inputs[0])
    listed = op.inputs[1].const.tolist() if op.inputs[1:] else op.attrs.get("axes")
    listed = [op.attrs.get("axis", 0)] if op.type.startswith("Arg") else listed
    axes = [axis % x.ndim for axis in listed or range(x.ndim)]
    keepdims = op.attrs.get("keepdims", 1)
    fill = (
        -np.inf if op.type.endswith("Max") else np.inf if op.type.endswith("Min") else op.type == "ReduceProd"
    )
    x = masked(b, x, sizes, axes, float(fill))
    if op.type == "ReduceMean":
        count = math.prod(sizes.get(axis, x.dim(axis)) for axis in axes)
        result = x.sum(*axes, keepdims=keepdims) / b.value(count, x.dtype)
    else:
        result = b.op(op.type, x, *op.inputs[1:], **op.attrs)
    kept = {
        axis - (0 if keepdims else sum(a < axis for a in axes)): n
        for axis, n in sizes.items()
        if axis not in axes
    }
    return trim(b, result, kept)


def along_axis(b: Builder, op: Op) -> Value:
    """Softmax, LogSoftmax and CumSum."""
    x, sizes = untrim(b, op.inputs[0])
    axis = op.inputs[1].const.item() if op.type == "CumSum" else op.attrs.get("axis", -1)
    x = masked(b, x, sizes, [axis % x.ndim], 0 if op.type == "CumSum" else -np.inf)
    return trim(b, b.op(op.type, x, *op.inputs[1:], **op.attrs), sizes)


def matmul(b: Builder, op: Op) -> Value:
    left, right = op.inputs
    if min(left.ndim, right.ndim) < 2:
        product = (left[None] if left.ndim == 1 else left) @ (right[:, None] if right.ndim == 1 else right)
        return product.squeeze(*[-2] * (left.ndim == 1), *[-1] * (right.ndim == 1))
    (x, x_sizes), (y, y_sizes) = untrim(b, left), untrim(b, right)
    x, y = masked(b, x, x_sizes, [x.ndim - 1], 0), masked(b, y, y_sizes, [y.ndim - 2], 0)
    if x.shape[-1] != y.shape[-2] and (x.ndim - 1 in x_sizes or y.ndim - 2 in y_sizes):
        room = min(b.largest(x, -1), b.largest(y, -2))
        x, y = b.pad_to(x, -1, room, 0), b.pad_to(y, -2, room, 0)
    result = x @ y
    sizes = {axis + result.ndim - x.ndim: size for axis, size in x_sizes.items() if axis != x.ndim - 1}
    sizes |= {axis + result.ndim - y.ndim: size for axis, size in y_sizes.items() if axis != y.ndim - 2}
    return trim(b, result, sizes)


def per_sample(b: Builder, op: Op) -> Value:
    """Layers that treat each sample of a batch alone."""
    unpadded = [(None, {}) if x is None else untrim(b, x) for x in op.inputs]
    inputs, sizes = [x for x, _ in unpadded], unpadded[0][1]
    first_mixed = op.attrs.get("axis", -1) % op.inputs[0].ndim if op.type == "LayerNormalization" else 1
    if not sizes or any(axis >= first_mixed for _, cuts in unpadded for axis in cuts):
        raise Declined(f"{op.type} reads across an axis whose length depends on the inputs' elements")
    if op.type == "Resize" and len(inputs) == 4:
        inputs[3] = b.vector([untrim(b, op.inputs[0])[0].dim(0), *b.scalars(op.inputs[3])[1:]])
    return trim(b, b.op(op.type, *inputs, **op.attrs), sizes)
