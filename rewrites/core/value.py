"""Tensors and ops as a rewrite sees them. Arithmetic on a `Value` adds nodes, and reads like NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from .dims import Dim, Shape

if TYPE_CHECKING:
    from .builder import Builder

END = 2**31 - 1
"""A slice bound past every axis. It also fits targets without int64."""

Operand: TypeAlias = "Value | np.ndarray | np.generic | float | Sequence[float]"
Size: TypeAlias = "int | Value"


@dataclass(frozen=True)
class Type:
    dtype: np.dtype | None
    shape: tuple[Dim | None, ...] | None
    """None in place of the shape means an unknown rank; in place of a dimension, an unknown size."""


@dataclass(eq=False)
class Op:
    """A node on its way into the graph. Its inputs are already rewritten."""

    type: str
    """Such as "Conv" or "paddle::prelu"."""
    inputs: list[Any]
    """Values, with None for an absent one."""
    attrs: dict[str, Any]
    results: list[Type] = field(default_factory=list)
    """Inferred for a standard op. For a Paddle op, what the program declares, which can be wrong."""

    @property
    def operands(self) -> list[Any]:
        """The inputs as Paddle's signature groups them: a Value, None, or a list of Values for each."""
        return group(self.inputs, self.attrs.get("operand_sizes"))


def group(flat: Sequence[Any], sizes: Sequence[int] | None) -> list[Any]:
    """Undo the flattening of list operands. A size of -1 marks an operand that is not a list."""
    if sizes is None:
        return list(flat)
    rest = iter(flat)
    return [next(rest, None) if size < 0 else [next(rest) for _ in range(size)] for size in sizes]


@dataclass(eq=False, repr=False)
class Value:
    builder: Builder
    tensor: gs.Tensor
    type: Type
    const: np.ndarray | None = None
    """The elements, if they are known now."""
    symbols: np.ndarray | None = None
    """For a short integer tensor that is not constant: its elements, as dimensions."""
    producer: Op | None = None
    varies: bool = False
    """It depends on the inputs' elements, and not only on their shapes."""
    weight: str | None = None
    """The Paddle weight that a constant comes from. Never branch on its elements: a refit changes them."""

    __array_ufunc__ = None

    def __repr__(self) -> str:
        return f"Value({self.tensor.name}: {self.type.dtype}{self.type.shape})"

    def __bool__(self) -> bool:
        raise TypeError("a Value has no truth value while the graph is built; use `where` or `is None`")

    @property
    def dtype(self) -> np.dtype:
        if self.type.dtype is None:
            raise UnknownType(f"the type of {self.tensor.name} is unknown")
        return self.type.dtype

    @property
    def shape(self) -> Shape:
        if self.type.shape is None:
            raise UnknownType(f"the rank of {self.tensor.name} is unknown")
        return self.type.shape  # type: ignore[return-value]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def made_by(self, kind: str) -> Op | None:
        return self.producer if self.producer and self.producer.type == kind else None

    def dim(self, axis: int) -> Size:
        """One dimension: a number if it is fixed, else an int64 scalar."""
        size = self.shape[axis]
        return self.builder.op("Shape", self)[axis % self.ndim] if isinstance(size, str) else size

    @property
    def dims(self) -> list[Size]:
        return [self.dim(axis) for axis in range(self.ndim)]

    def astype(self, dtype: Any) -> Value:
        return self.builder.op("Cast", self, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, *dims: Size) -> Value:
        """As ONNX's Reshape: -1 takes the rest, and 0 copies the dimension at that place."""
        return self.builder.op("Reshape", self, self.builder.vector(dims))

    def expand(self, *dims: Size) -> Value:
        return self.builder.op("Expand", self, self.builder.vector(dims))

    def transpose(self, *perm: int) -> Value:
        return self.builder.op("Transpose", self, perm=list(perm))

    def unsqueeze(self, *axes: int) -> Value:
        return self._along("Unsqueeze", axes, self.ndim + len(axes))

    def squeeze(self, *axes: int) -> Value:
        return self._along("Squeeze", axes, self.ndim)

    def sum(self, *axes: int, keepdims: bool = False) -> Value:
        return self._along("ReduceSum", axes, self.ndim, keepdims=int(keepdims))

    def max(self, *axes: int, keepdims: bool = False) -> Value:
        return self.builder.op("ReduceMax", self, axes=list(axes), keepdims=int(keepdims))

    def min(self, *axes: int, keepdims: bool = False) -> Value:
        return self.builder.op("ReduceMin", self, axes=list(axes), keepdims=int(keepdims))

    def mean(self, *axes: int, keepdims: bool = False) -> Value:
        return self.builder.op("ReduceMean", self, axes=list(axes), keepdims=int(keepdims))

    def clip(self, low: Operand, high: Operand) -> Value:
        return self.builder.minimum(self.builder.maximum(self, low), high)

    def take(self, indices: Operand, axis: int) -> Value:
        indices = indices if isinstance(indices, Value) else self.builder.constant(indices, np.int64)
        return self.builder.op("Gather", self, indices, axis=axis % self.ndim)

    def take_along(self, indices: Value, axis: int) -> Value:
        """As `np.take_along_axis`. Axes of `indices` that are missing at the end, or of size 1, broadcast."""
        axis %= self.ndim
        indices = indices.unsqueeze(*range(indices.ndim, self.ndim))
        wanted = [self.dim(a) if a != axis and indices.shape[a] == 1 else 1 for a in range(self.ndim)]
        return self.builder.op("GatherElements", self, indices.expand(*wanted), axis=axis)

    def slice(self, axis: int, start: Size = 0, stop: Size = END, step: int = 1) -> Value:
        vector = self.builder.vector
        return self.builder.op("Slice", self, *(vector([n]) for n in (start, stop, axis % self.ndim, step)))

    def __getitem__(self, key: Any) -> Value:
        """Basic indexing: numbers, slices with a positive step, None and an ellipsis."""
        keys = list(key) if isinstance(key, tuple) else [key]
        if (at := next((i for i, k in enumerate(keys) if k is ...), None)) is not None:
            keys[at : at + 1] = [slice(None)] * (self.ndim - sum(k is not None for k in keys) + 1)
        result, axis = self, 0
        for k in keys:
            if k is None:
                result = result.unsqueeze(axis)
            elif not isinstance(k, slice):
                result, axis = result.take(k, axis), axis - 1
            elif any(part is not None for part in (k.start, k.stop, k.step)):
                start, stop = 0 if k.start is None else k.start, END if k.stop is None else k.stop
                result = result.slice(axis, start, stop, k.step or 1)
            axis += 1
        return result

    def _along(self, kind: str, axes: Sequence[int], rank: int, **attrs: int) -> Value:
        if not axes:
            return self
        return self.builder.op(kind, self, self.builder.vector(sorted(a % rank for a in axes)), **attrs)

    def equals(self, other: Operand) -> Value:
        return self.builder.elementwise("Equal", self, other)

    def __add__(self, other: Operand) -> Value:
        return self.builder.elementwise("Add", self, other)

    def __sub__(self, other: Operand) -> Value:
        return self.builder.elementwise("Sub", self, other)

    def __rsub__(self, other: Operand) -> Value:
        return self.builder.elementwise("Sub", other, self)

    def __mul__(self, other: Operand) -> Value:
        return self.builder.elementwise("Mul", self, other)

    def __truediv__(self, other: Operand) -> Value:
        """As ONNX's Div, which rounds integers toward zero."""
        return self.builder.elementwise("Div", self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return self.builder.elementwise("Div", other, self)

    def __neg__(self) -> Value:
        return self * -1

    def __lt__(self, other: Operand) -> Value:
        return self.builder.elementwise("Less", self, other)

    def __le__(self, other: Operand) -> Value:
        return self.builder.elementwise("LessOrEqual", self, other)

    def __gt__(self, other: Operand) -> Value:
        return self.builder.elementwise("Greater", self, other)

    def __ge__(self, other: Operand) -> Value:
        return self.builder.elementwise("GreaterOrEqual", self, other)

    def __and__(self, other: Operand) -> Value:
        return self.builder.elementwise("And", self, other)

    def __or__(self, other: Operand) -> Value:
        return self.builder.elementwise("Or", self, other)

    def __invert__(self) -> Value:
        return self.builder.op("Not", self)

    def __matmul__(self, other: Operand) -> Value:
        return self.builder.elementwise("MatMul", self, other)

    __radd__ = __add__
    __rmul__ = __mul__


class UnknownType(Exception):
    """A rewrite asked for a type or rank that inference could not find. The rewrite declines."""
