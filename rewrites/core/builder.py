"""The NumPy-like functions that a rewrite builds with. Whatever is constant is computed on the spot."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import dims
from .emitter import Emitter
from .largest import Largest
from .rewrite import Declined, Limit, Rewrite, Settings
from .value import Op, Operand, Size, Value

LOWEST = float(np.finfo(np.float32).min)
"""Below every real score. Infinity would turn into NaN in arithmetic."""


class Builder(Emitter):
    def __init__(self, settings: Settings, rewrites: Sequence[Rewrite] = ()) -> None:
        super().__init__(settings, rewrites)
        self.limits: list[tuple[Limit, Value]] = []
        self.conditions: list[Value] = []
        """The conditions of the branches at hand. A limit counts only where they all hold."""
        self.views: dict[Value, Any] = {}
        """Other descriptions of a value, which its readers may prefer."""
        self.serial_numbers = itertools.count(1)
        """For a rewrite whose results must differ each time."""
        self._flagged: set[Value] = set()
        self._largest = Largest(self, lambda: Builder(settings))

    def value(self, x: Operand, dtype: Any = None) -> Value:
        """Anything as a Value, of this type if one is given."""
        if isinstance(x, Value):
            return x if dtype is None else x.astype(dtype)
        return self.constant(x, dtype)

    def elementwise(self, kind: str, *operands: Operand) -> Value:
        """An op whose operands share a type: plain numbers take that of the first Value."""
        return self.op(kind, *self._alike(operands))

    def maximum(self, x: Operand, y: Operand) -> Value:
        return self.elementwise("Max", x, y)

    def minimum(self, x: Operand, y: Operand) -> Value:
        return self.elementwise("Min", x, y)

    def where(self, condition: Operand, x: Operand, y: Operand) -> Value:
        condition, (x, y) = self.value(condition, bool), self._alike([x, y])
        if x.dtype == bool:
            return (condition & x) | (~condition & y)
        return self.op("Where", condition, x, y)

    def concat(self, parts: Sequence[Operand], axis: int) -> Value:
        values = self._alike(parts)
        filled = [x for x in values if x.shape[axis] != 0] or values[:1]
        return self.op("Concat", *filled, axis=axis % values[0].ndim)

    def stack(self, parts: Sequence[Operand], axis: int) -> Value:
        return self.concat([x.unsqueeze(axis) for x in self._alike(parts)], axis)

    def vector(self, sizes: Sequence[Size]) -> Value:
        """Numbers and scalars as one int64 vector, such as a shape."""
        if not any(isinstance(size, Value) for size in sizes):
            return self.constant(sizes, np.int64)
        parts = [self.value(size, np.int64) for size in sizes]
        return self.concat([part if part.ndim else part.unsqueeze(0) for part in parts], 0)

    def arange(self, stop: Size, dtype: Any = np.int64) -> Value:
        zero, one = self.constant(0, np.int64), self.constant(1, np.int64)
        return self.op("Range", zero, self.value(stop, np.int64), one).astype(dtype)

    def full(self, shape: Sequence[Size], fill: Operand, dtype: Any) -> Value:
        return self.value(fill, dtype).expand(*shape)

    def scalars(self, operand: Value | Sequence[Value]) -> list[Value]:
        """Each element of Paddle's IntArray, which is a short tensor or a list of them."""
        if not isinstance(operand, Value):
            return [scalar for part in operand for scalar in self.scalars(part)]
        count = dims.product(operand.shape)
        if isinstance(count, str):
            raise Declined(f"the length of {operand.tensor.name} is not fixed")
        return [operand.reshape(count)[n].astype(np.int64) for n in range(count)]

    def fixed(self, x: Value, axis: int, what: str) -> int:
        """A dimension that the rewrite needs as a number."""
        size = x.shape[axis]
        if isinstance(size, str):
            raise Declined(f"{what} must be fixed: give it one size in --shape")
        return size

    def pad_to(self, x: Value, axis: int, size: int, fill: float | None = None) -> Value:
        """Give an axis a fixed size. It is cut, or lengthened with `fill`, or else with its last element."""
        if x.shape[axis] == size:
            return x
        if isinstance(old := x.shape[axis], int) and old > size:
            return x.slice(axis, 0, size)
        places = self.arange(size)
        longer = x.take(self.minimum(places, x.dim(axis) - 1), axis)
        if fill is None:
            return longer
        return self.where((places < x.dim(axis)).unsqueeze(*range(1, x.ndim - axis % x.ndim)), longer, fill)

    def top_k(self, x: Value, k: int) -> tuple[Value, Value]:
        """The k largest floats on the last axis, and their places. Past TensorRT's limit, it takes turns."""
        turns: list[list[Value]] = []
        for done in range(0, k, self.settings.target.max_top_k):
            if turns:
                taken = turns[-1][1]
                x = self.op(
                    "ScatterElements", x, taken, self.full(taken.dims, -np.inf, x.dtype), axis=x.ndim - 1
                )
            size = self.vector([min(k - done, self.settings.target.max_top_k)])
            turns.append(self.emit(Op("TopK", [x, size], {"axis": x.ndim - 1}), 2))
        values, places = zip(*turns)
        return self.concat(values, -1), self.concat(places, -1)

    def limit(self, passed: Value, problem: str, option: str = "") -> None:
        """Give the graph an output that flags an input for which any element of `passed` is true."""
        for condition in self.conditions:
            passed = passed & condition
        if (passed.const is None or passed.const.any()) and passed not in self._flagged:
            self._flagged.add(passed)
            flag = passed.astype(np.float32).reshape(-1).max(0, keepdims=True).astype(np.int32)
            self.limits.append(
                (Limit(f"limit_{len(self.limits)}", f"{self.origin}: {problem}", option), flag)
            )

    def bounded(self, count: Value, bound: Operand) -> Value:
        """Note that a count never passes this bound, so that sizes computed from it have bounds too."""
        if count.const is None:
            self._largest.bounds[count] = self.value(bound, count.dtype).expand(*count.dims)
        return count

    def largest(self, x: Value, axis: int) -> int:
        """The size of an axis when every input has its largest shape."""
        size = x.shape[axis] if isinstance(x.shape[axis], int) else self._largest.twin(x).shape[axis]
        if isinstance(size, str):
            raise Declined(f"axis {axis} of {x.tensor.name} has no known bound")
        return size

    def largest_value(self, x: Value) -> np.ndarray | None:
        """The elements of `x` when every input has its largest shape and every count is at its bound."""
        return self._largest.twin(x).const

    def is_read_elsewhere(self, x: Value) -> bool:
        """Whether anything but the op at hand needs the elements of `x`."""
        return self.waiting[x] > 0 or any(node.op != "Shape" for node in x.tensor.outputs)

    def _alike(self, operands: Sequence[Operand]) -> list[Value]:
        first = next((x for x in operands if isinstance(x, Value)), None)
        dtype = (self.value(operands[0]) if first is None else first).dtype
        return [x if isinstance(x, Value) else self.constant(x, dtype) for x in operands]
