"""Dimensions that may be unknown until run time.

A dimension is a number, or a product of a number and symbols, spelled like "8*x_0". Equal spellings mean
equal sizes; different spellings prove nothing.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias, cast

Dim: TypeAlias = int | str
Shape: TypeAlias = tuple[Dim, ...]


class ShapeError(ValueError):
    """An op cannot take the shapes that reach it."""


def static(shape: Sequence[Dim] | None) -> tuple[int, ...] | None:
    """The shape, if every dimension is a number."""
    if shape is None or any(isinstance(dim, str) for dim in shape):
        return None
    return cast(tuple[int, ...], tuple(shape))


def product(dims: Iterable[Dim]) -> Dim:
    factors = [_factors(dim) for dim in dims]
    return _spell(math.prod(n for n, _ in factors), sum((symbols for _, symbols in factors), Counter()))


def quotient(top: Dim, bottom: Dim) -> Dim | None:
    """top / bottom, if that is exact whatever the symbols stand for."""
    (n, symbols), (m, divisors) = _factors(top), _factors(bottom)
    if m == 0 or n % m or divisors - symbols:
        return None
    return _spell(n // m, symbols - divisors)


def total(dims: Sequence[Dim]) -> Dim | None:
    """The sum, if it can be spelled."""
    factors = [_factors(dim) for dim in dims if dim != 0] or [_factors(0)]
    if any(symbols != factors[0][1] for _, symbols in factors):
        return None
    return _spell(sum(n for n, _ in factors), factors[0][1])


def broadcast(shapes: Sequence[Sequence[Dim]]) -> list[Dim | None]:
    """NumPy's rule. None stands where two different symbols meet."""
    result: list[Dim | None] = []
    for axis in range(-max(map(len, shapes)), 0):
        found = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        numbers = [dim for dim in found if not isinstance(dim, str)]
        if len(numbers) > 1:
            raise ShapeError(f"the shapes {', '.join(str(list(s)) for s in shapes)} do not broadcast")
        result.append(numbers[0] if numbers else None if len(found) > 1 else next(iter(found), 1))
    return result


def _factors(dim: Dim) -> tuple[int, Counter[str]]:
    if not isinstance(dim, str):
        return int(dim), Counter()
    first, *rest = dim.split("*")
    return (int(first), Counter(rest)) if first.lstrip("-").isdigit() else (1, Counter([first, *rest]))


def _spell(n: int, symbols: Counter[str]) -> Dim:
    if n == 0 or not symbols:
        return n
    return "*".join([str(n)] * (n != 1) + sorted(symbols.elements()))
