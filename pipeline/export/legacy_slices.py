"""Slices of Paddle 2, spelled so that Paddle 3 reads them the same way.

With a negative step, Paddle 2 takes an end of -1 as "down to element 0", and Paddle 3 as the last element.
Its strided_slice also stops before element 0 for an end below -size, and can drop axes, which PIR's cannot.
"""

from typing import Any

from paddle.base.proto import framework_pb2 as pb

from .legacy_block import BlockEditor, arguments, attribute, set_arguments, set_attribute

_BEFORE_ALL = -(2**31) + 1
_INT64, _BOOL = pb.VarType.INT64, pb.VarType.BOOL


def mend_slice(block: BlockEditor, op: Any, by_paddle_2: bool) -> None:
    strided = op.type == "strided_slice"
    (x,), axes = arguments(op.inputs, "Input"), attribute(op, "axes")
    if block.variables[x].type.type == pb.VarType.DENSE_TENSOR:
        steps = _bounds(block, op, "strides" if strided else "steps")
        if any(isinstance(step, str) or step < 0 for step in steps):
            sizes = [_size(block, x, axis) if strided and by_paddle_2 else -_BEFORE_ALL for axis in axes]
            _set_ends(
                block, op, [_end(block, *each) for each in zip(_bounds(block, op, "ends"), steps, sizes)]
            )
    block.ops.append(op)
    if strided and (decreased := list(attribute(op, "decrease_axis", []))):
        (out,) = arguments(op.outputs, "Out")
        rank = len(block.tensor(x).dims)
        # Where every axis is dropped, one of size 1 stays.
        dropped = sorted(decreased)[len(decreased) == rank :]
        set_attribute(op, "decrease_axis", [])
        if dropped:
            whole = block.declare(block.tensor(x).data_type, [-1] * rank)
            set_arguments(op.outputs, "Out", [whole])
            zeros, ones = [0] * len(dropped), [1] * len(dropped)
            block.add(
                "slice",
                out,
                {"Input": whole},
                axes=dropped,
                starts=zeros,
                ends=ones,
                infer_flags=ones,
                decrease_axis=dropped,
            )


def _bounds(block: BlockEditor, op: Any, name: str) -> list[int | str]:
    """One for each axis: a number, or the name of an int64 tensor of shape [1]."""
    if whole := arguments(op.inputs, f"{name.title()}Tensor"):
        return [_element(block, whole[0], n) for n in range(len(attribute(op, "axes")))]
    if parts := arguments(op.inputs, f"{name.title()}TensorList"):
        return [_element(block, part, 0) for part in parts]
    return list(attribute(op, name))


def _end(block: BlockEditor, end: int | str, step: int | str, size: int | str) -> int | str:
    if isinstance(step, int) and step > 0:
        return end
    if isinstance(step, int) and isinstance(end, int) and (end >= -1 or isinstance(size, int)):
        return _BEFORE_ALL if end == -1 else max(end, -size if isinstance(size, int) else end)

    def apply(kind: str, x: int | str, y: int | str, dtype: int = _INT64) -> str:
        return block.add(
            kind, block.declare(dtype, [1]), {"X": _tensor(block, x), "Y": _tensor(block, y)}, axis=-1
        )

    def where(condition: str, x: int | str, y: int | str) -> str:
        inputs = {"Condition": condition, "X": _tensor(block, x), "Y": _tensor(block, y)}
        return block.add("where", block.declare(_INT64, [1]), inputs)

    clipped = apply("elementwise_max", end, apply("elementwise_sub", 0, size))
    return where(
        apply("less_than", step, 0, _BOOL), where(apply("equal", end, -1, _BOOL), _BEFORE_ALL, clipped), end
    )


def _set_ends(block: BlockEditor, op: Any, ends: list[int | str]) -> None:
    if all(isinstance(end, int) for end in ends):
        set_attribute(op, "ends", ends)
        return
    set_arguments(op.inputs, "EndsTensorList", [_tensor(block, end) for end in ends])
    set_attribute(op, "ends", [])
    if op.type == "strided_slice":
        set_arguments(op.inputs, "EndsTensor", [])


def _size(block: BlockEditor, x: str, axis: int) -> int | str:
    dims = block.tensor(x).dims
    if dims[axis] >= 0:
        return dims[axis]
    return _element(
        block,
        block.add("shape", block.declare(pb.VarType.INT32, [len(dims)]), {"Input": x}),
        axis % len(dims),
    )


def _element(block: BlockEditor, vector: str, n: int) -> str:
    dtype = block.tensor(vector).data_type
    flat = block.add(
        "flatten_contiguous_range", block.declare(dtype, [-1]), {"X": vector}, start_axis=0, stop_axis=-1
    )
    bounds: dict[str, Any] = {
        "axes": [0],
        "starts": [n],
        "ends": [n + 1],
        "infer_flags": [1],
        "decrease_axis": [],
    }
    one = block.add("slice", block.declare(dtype, [1]), {"Input": flat}, **bounds)
    return block.add("cast", block.declare(_INT64, [1]), {"X": one}, in_dtype=dtype, out_dtype=_INT64)


def _tensor(block: BlockEditor, x: int | str) -> str:
    if isinstance(x, str):
        return x
    return block.add("assign_value", block.declare(_INT64, [1]), {}, shape=[1], dtype=_INT64, values=[x])
