"""split and split_with_num. The stock exporter aborts on sections that are known only at run time.

fixed sections      →    Split
dynamic sections    →    one Slice for each
"""

import itertools
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.value import Op, Value
from .signature import by_signature, known, numbers


def _split(b: Builder, x: Value, sections: Any, along: Value) -> list[Value]:
    axis, sizes = known(b, along)[0] % x.ndim, b.scalars(sections)
    given = [size for size in sizes if size.const is None or size.const >= 0]
    rest = b.value(x.dim(axis), np.int64) - sum(given)
    sizes = [size if size in given else rest for size in sizes]
    if len(sizes) > 1 and all(size.const is not None and size.const > 0 for size in sizes):
        return b.emit(Op("Split", [x, b.vector(sizes)], {"axis": axis}), len(sizes))
    ends = list(itertools.accumulate(sizes))
    return [x.slice(axis, start, end) for start, end in zip([0, *ends], ends)]  # type: ignore[arg-type]


def _split_evenly(b: Builder, x: Value, along: Value, num: int) -> list[Value]:
    return _split(b, x, [b.value(x.dim(known(b, along)[0]), np.int64) / num] * num, along)


def _reference(x: np.ndarray, sections: Any, along: np.ndarray) -> list[np.ndarray]:
    sizes, axis = numbers(sections), int(along.item())
    sizes = [x.shape[axis] - sum(sizes) - 1 if size < 0 else size for size in sizes]
    return np.split(x, np.cumsum(sizes[:-1], dtype=int), axis)


SPLITS = (
    by_signature("split", "Split, or slices", _split, _reference),
    by_signature(
        "split_with_num",
        "Split, or slices",
        _split_evenly,
        lambda x, along, num: np.split(x, num, int(along.item())),
    ),
)
