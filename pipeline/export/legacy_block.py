"""Editing one block of a legacy program, in its protobuf."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from paddle.base.proto import framework_pb2 as pb

_FIELDS = {
    pb.INT: "i",
    pb.FLOAT: "f",
    pb.STRING: "s",
    pb.INTS: "ints",
    pb.BOOLEAN: "b",
    pb.LONG: "l",
    pb.LONGS: "longs",
}
_TYPES = {bool: pb.BOOLEAN, int: pb.INT, float: pb.FLOAT, str: pb.STRING, list: pb.INTS}


def attribute(op: Any, name: str, default: Any = None) -> Any:
    found = next((a for a in op.attrs if a.name == name), None)
    return default if found is None else getattr(found, _FIELDS[found.type])


def arguments(slots: Any, parameter: str) -> list[str]:
    return [name for slot in slots if slot.parameter == parameter for name in slot.arguments]


def set_arguments(slots: Any, parameter: str, names: Sequence[str]) -> None:
    slot = next((s for s in slots if s.parameter == parameter), None) or slots.add(parameter=parameter)
    slot.arguments[:] = names


def set_attribute(op: Any, name: str, value: Any) -> None:
    """An attribute that is already there keeps its type."""
    found = next((a for a in op.attrs if a.name == name), None)
    found = found or op.attrs.add(name=name, type=_TYPES[type(value)])
    if isinstance(value, list):
        getattr(found, _FIELDS[found.type])[:] = value
    else:
        setattr(found, _FIELDS[found.type], value)


def walk(program: Any, block: Any, depth: int = 0) -> Iterator[tuple[Any, int]]:
    """Every op, those in nested blocks too, with its depth."""
    for op in block.ops:
        yield op, depth
        for listed in op.attrs:
            for index in [listed.block_idx] if listed.type == pb.BLOCK else listed.blocks_idx:
                yield from walk(program, program.blocks[index], depth + 1)


class BlockEditor:
    """Collects the ops that a block will have."""

    def __init__(self, program: Any, block: Any) -> None:
        self.block, self.ops = block, list[Any]()
        self.variables = {v.name: v for each in [*program.blocks, block] for v in each.vars}
        self._numbers = itertools.count()

    def tensor(self, name: str) -> Any:
        """A variable's data_type and dims."""
        return self.variables[name].type.dense_tensor.tensor

    def declare(self, dtype: int, dims: Sequence[int]) -> str:
        variable = self.block.vars.add(name=f"mended_{self.block.idx}_{next(self._numbers)}")
        variable.type.type = pb.VarType.DENSE_TENSOR
        self.variables[variable.name] = variable
        self.tensor(variable.name).data_type, self.tensor(variable.name).dims[:] = dtype, dims
        return variable.name

    def add(self, kind: str, out: str, inputs: dict[str, str], **attributes: Any) -> str:
        op = pb.OpDesc(type=kind)
        for parameter, name in inputs.items():
            set_arguments(op.inputs, parameter, [name])
        set_arguments(op.outputs, "Out", [out])
        for name, value in attributes.items():
            set_attribute(op, name, value)
        self.ops.append(op)
        return out

    def commit(self) -> None:
        ops = [op.SerializeToString() for op in self.ops]
        del self.block.ops[:]
        self.block.ops.extend(map(pb.OpDesc.FromString, ops))
