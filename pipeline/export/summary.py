"""What is known of a model before any export."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TensorInfo:
    name: str
    dtype: str
    shape: list[int]
    """With -1 for a dynamic dimension."""


@dataclass(frozen=True)
class Summary:
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    ops: dict[str, int]
    """How many ops of each type the outputs depend on."""
