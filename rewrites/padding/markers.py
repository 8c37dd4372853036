"""The two nodes that say where a padded tensor really ends.

    Trim(padded, size, …)    the first `size` places on each of `axes`
    Pack(padded, counts)     padded is [B, K, …]: the first counts[b] rows of each image, one after another

TensorRT builds neither. Readers of one are rewritten to read the padded tensor, so the node sinks to the
graph's outputs, and there becomes an entry in the output mapping.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.dims import Dim
from ..core.value import Op, Type, Value

TRIM = "paddle2trt::Trim"
PACK = "paddle2trt::Pack"


def trim(b: Builder, padded: Value, sizes: Mapping[int, Value]) -> Value:
    """`padded`, cut to these sizes. Each is an integer with one element, at most the padded size."""
    shape: list[Dim | None] = list(padded.shape)
    cuts = {}
    for axis, size in sorted(sizes.items()):
        size = size.reshape().astype(np.int64)
        if size.varies:
            cuts[axis], shape[axis] = size, size.symbols.item()  # type: ignore[union-attr]
        else:
            padded = padded.slice(axis, 0, size)
            shape[axis] = padded.shape[axis]
    if not cuts:
        return padded
    return b.emit(
        Op(TRIM, [padded, *cuts.values()], {"axes": list(cuts)}, [Type(padded.dtype, tuple(shape))])
    )[0]


def pack(b: Builder, padded: Value, counts: Value, **attrs: Any) -> Value:
    return b.emit(Op(PACK, [padded, counts], attrs, [Type(padded.dtype, (None, *padded.shape[2:]))]))[0]


def is_padded(x: Value | None) -> bool:
    return x is not None and x.producer is not None and x.producer.type in (TRIM, PACK)


def untrim(b: Builder, x: Value) -> tuple[Value, dict[int, Value]]:
    """The padded tensor behind any value, and the true size of each padded axis."""
    if op := x.made_by(PACK):
        return _close_ranks(b, *op.inputs)
    if op := x.made_by(TRIM):
        return op.inputs[0], dict(zip(op.attrs["axes"], op.inputs[1:]))
    return x, {}


def prefix_sums(b: Builder, counts: Value) -> Value:
    """For a short vector, the sum of the elements before each."""
    places = b.arange(counts.dim(0))
    before = (places[None] < places[:, None]).astype(np.float32)
    return (before * counts.astype(np.float32)).sum(1).astype(np.int64)


def _close_ranks(b: Builder, padded: Value, counts: Value) -> tuple[Value, dict[int, Value]]:
    """Every image's real rows, moved to the front."""
    per_image, rows = padded.dim(1), padded.reshape(-1, *padded.dims[2:])
    total = b.bounded(counts.astype(np.float32).sum(0).astype(np.int64), rows.dim(0))
    if padded.shape[0] == 1:
        return rows, {0: total}
    places, ends = b.arange(rows.dim(0)), prefix_sums(b, counts) + counts.astype(np.int64)
    gaps = (per_image - counts.astype(np.int64)).astype(np.float32)
    skipped = b.where(places[:, None] >= ends, gaps, 0).sum(1).astype(np.int64)
    return rows.take(b.minimum(places + skipped, rows.dim(0) - 1), 0), {0: total}


def trim_reference(padded: np.ndarray, *sizes: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    cuts = dict(zip(axes, sizes))
    return padded[tuple(slice(cuts.get(axis)) for axis in range(padded.ndim))]


def pack_reference(padded: np.ndarray, counts: np.ndarray, when_empty: float | None = None) -> np.ndarray:
    """`when_empty` serves the first multiclass_nms, which gives [[-1]] for no detections."""
    rows = padded[np.arange(padded.shape[1]) < counts.reshape(-1, 1)]
    return rows if len(rows) or when_empty is None else np.full((1, 1), when_empty, padded.dtype)
