"""What is known of a model before any export."""

from dataclasses import dataclass
from pathlib import Path

from ..source import Source
from .edits import Edits


@dataclass(frozen=True)
class Subject:
    """A model, as the user wants it read."""

    source: Source
    edits: Edits
    op_libraries: tuple[Path, ...] = ()
    """Shared libraries with the Paddle kernels of custom ops."""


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
    tensors: list[TensorInfo]
    """Those that can become outputs."""
