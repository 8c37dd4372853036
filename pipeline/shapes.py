"""The range of shapes that each input may take."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from . import size_limits
from .errors import BadInputError
from .export.summary import TensorInfo
from .report import InputRange

ShapeSpec: TypeAlias = str | Sequence[int] | Sequence[Sequence[int]]
"""Such as "1x3x640x640", "1x3x32x32:1x3x48x48:8x3x64x64", one tuple, or three."""


def spell(shape: Sequence[int | str]) -> str:
    return "x".join(map(str, shape)) or "a scalar"


def plan_ranges(
    inputs: Sequence[TensorInfo],
    shapes: Mapping[str, ShapeSpec],
    sample: Mapping[str, np.ndarray] | None,
    smallest_batch: int = 1,
    one_batch_size: bool = False,
) -> list[InputRange]:
    """Each input's range: from `shapes`, else from the sample, else from the program."""
    if unknown := [name for name in shapes if name not in {x.name for x in inputs}]:
        raise BadInputError(
            f"--shape names {unknown[0]}, but the inputs are {', '.join(x.name for x in inputs)}."
        )
    given = {x.name: _given(x, shapes[x.name]) for x in inputs if x.name in shapes}
    batches = [
        tuple(shape[0] for shape in given[x.name]) for x in inputs if x.name in given and x.shape[:1] == [-1]
    ]
    ranges = []
    for x in inputs:
        if x.name in given:
            bounds = given[x.name]
        else:
            shape = x.shape if sample is None else list(sample[x.name].shape)
            if 0 in shape and -1 in x.shape:
                raise BadInputError(f"--inputs gives {x.name} no elements: it is {spell(shape)}.")
            if -1 in shape[1:]:
                raise BadInputError(_needs_shape(inputs, given))
            if x.shape[:1] != [-1]:
                sizes = tuple(shape[:1]) * 3
            elif batches and (
                sample is None or shape[0] in {sample[n].shape[0] for n in given if sample[n].ndim}
            ):
                sizes = batches[0]
            else:
                top = smallest_batch if sample is None else shape[0]
                sizes = (top if one_batch_size else min(smallest_batch, top), top, top)
            bounds = [(size, *shape[1:]) for size in sizes] or [()] * 3
        if math.prod(bounds[2]) > size_limits.INPUT_ELEMENTS:
            raise BadInputError(
                f"The input {x.name} would be {spell(bounds[2])}, and the limit is "
                f"{size_limits.INPUT_ELEMENTS:,} elements. Give a smaller --shape."
            )
        ranges.append(InputRange(name=x.name, dtype=x.dtype, min=bounds[0], opt=bounds[1], max=bounds[2]))
    if sample is not None:
        check_in_range(sample, ranges, "--inputs")
    return ranges


def check_in_range(feeds: Mapping[str, np.ndarray], ranges: Sequence[InputRange], label: str = "") -> None:
    """`label` says where the feeds come from."""
    for x in ranges:
        shape = feeds[x.name].shape
        if len(shape) != len(x.min) or not all(low <= n <= high for low, n, high in zip(x.min, shape, x.max)):
            allowed = spell(x.min) if x.min == x.max else f"{spell(x.min)} to {spell(x.max)}"
            raise BadInputError(
                f"{label}: "
                * bool(label)
                + f"The input {x.name} is {spell(shape)}, outside its range of {allowed}. "
                f"Convert with a --shape {x.name}=MIN:OPT:MAX that covers it."
            )


def require_shape(name: str, declared: Sequence[int], shape: Sequence[int], label: str) -> None:
    """`declared` has -1 for an open dimension."""
    if len(shape) != len(declared) or any(want not in (-1, got) for want, got in zip(declared, shape)):
        wanted = spell(["?" if n < 0 else n for n in declared])
        raise BadInputError(f"{label} gives {name} the shape {spell(shape)}, but the model takes {wanted}.")


def _given(x: TensorInfo, spec: ShapeSpec) -> list[tuple[int, ...]]:
    label = f"--shape {x.name}"
    try:
        if isinstance(spec, str):
            parts = [_sizes(part) for part in unicodedata.normalize("NFKC", spec).split(":")]
        else:
            parts = np.atleast_2d(np.array(spec, int)).tolist()
    except (ValueError, TypeError, OverflowError):
        parts = []
    if len(parts) not in (1, 3) or any(n < 1 for part in parts for n in part):
        raise BadInputError(f"{label}={spec} is not a shape. Write one such as 1x3x640x640, or MIN:OPT:MAX.")
    for part in parts:
        require_shape(x.name, x.shape, part, label)
    low, best, high = map(tuple, (parts * 3)[:3])
    if not all(a <= b <= c for a, b, c in zip(low, best, high)):
        raise BadInputError(f"{label}={spec} is out of order: each dimension needs MIN ≤ OPT ≤ MAX.")
    return [low, best, high]


def _sizes(text: str) -> list[int]:
    return [int(n) for n in re.split("[xX×*,]", text.strip(" [](),"))]


def _needs_shape(inputs: Sequence[TensorInfo], given: Mapping[str, object]) -> str:
    open_ones = [x for x in inputs if x.name not in given and -1 in x.shape[1:]]
    flags = [
        f"--shape {x.name}={spell([n if n >= 0 else 'N' if a else 1 for a, n in enumerate(x.shape)])}"
        for x in open_ones
    ]
    return (
        f"The model leaves the size of {', '.join(x.name for x in open_ones)} open. "
        f"Add {' '.join(flags)} with a number for each N, or a range as MIN:OPT:MAX, or give --inputs."
    )
