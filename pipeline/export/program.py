"""A Paddle program as plain data: ops that read and write tensors, each tensor written once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

_DTYPES = {
    "0.t_bool": "bool",
    "0.t_f16": "float16",
    "0.t_f32": "float32",
    "0.t_f64": "float64",
    "0.t_i8": "int8",
    "0.t_i16": "int16",
    "0.t_i32": "int32",
    "0.t_i64": "int64",
    "0.t_ui8": "uint8",
}


@dataclass(eq=False)
class Tensor:
    name: str
    type: Json | None
    """As PIR writes it."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"a tensor is called {self.name}")
        if self.dtype or self.shape is not None:
            require_sizes(self.shape)

    @property
    def dtype(self) -> str | None:
        return _DTYPES.get(self.type["D"][0]["#"]) if self.type and self.type["#"] == "0.t_dtensor" else None

    @property
    def shape(self) -> list[int] | None:
        """With -1 for a dynamic dimension."""
        return self.type["D"][1] if self.type and self.type["#"] == "0.t_dtensor" else None


Operand: TypeAlias = Tensor | list[Tensor] | None


@dataclass
class Operation:
    type: str
    """Without its dialect, such as "conv2d"."""
    name: str
    """The type, and how many of that type come before it, such as "conv2d.3"."""
    operands: list[Operand]
    results: list[Operand]
    attributes: dict[str, Json] = field(default_factory=dict)
    """As PIR writes them."""
    blocks: list[Block] = field(default_factory=list)
    first_result: int = 0
    """What the document calls its first result, by which the op can be found there."""


@dataclass
class Block:
    arguments: list[Tensor] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    results: list[Tensor] = field(default_factory=list)

    def walk(self) -> Iterator[Operation]:
        """Every op, those in nested blocks too, in the order in which they run."""
        for operation in self.operations:
            for block in operation.blocks:
                yield from block.walk()
            yield operation

    def read(self) -> dict[Tensor, None]:
        """Every tensor that it reads, as an ordered set."""
        found = [*self.results]
        for op in self.walk():
            found += [*flat(op.operands), *(x for inner in op.blocks for x in inner.results)]
        return dict.fromkeys(found)

    def made(self) -> list[Tensor]:
        nested = [x for op in self.walk() for inner in op.blocks for x in inner.arguments]
        return [*self.arguments, *nested, *(x for op in self.walk() for x in flat(op.results))]


@dataclass
class Program:
    body: Block
    """Its arguments are the feeds, and its results the fetches."""
    output_names: list[str]
    weights: list[Tensor]
    document: Json
    """The PIR that it was read from."""
    numbers: dict[Tensor, int]
    """What that document calls each tensor."""


def require_sizes(shape: Any) -> None:
    if not (isinstance(shape, list) and all(type(n) is int and abs(n) < 2**63 for n in shape)):
        raise ValueError(f"{shape} is not a shape")


def top_block(document: Json) -> Json:
    return document["program"]["regions"][0]["blocks"][0]


def inner_blocks(op: Json) -> list[Json]:
    return [block for region in op.get("regions", []) for block in region["blocks"]]


def flat(operands: Sequence[Operand]) -> list[Tensor]:
    return [
        x for operand in operands if operand for x in (operand if isinstance(operand, list) else [operand])
    ]


def plain(attribute: Json) -> Any:
    """An attribute's value."""
    if attribute["#"] == "0.a_array":
        return [plain(item) for item in attribute["D"]]
    if attribute["#"] in ("0.a_i32", "0.a_i64") and type(attribute["D"]) is not int:
        raise TypeError(f"{attribute['D']} is not an integer")
    return float(attribute["VD"]) if "VD" in attribute else attribute.get("D")
