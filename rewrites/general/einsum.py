"""Einsum as plain products. TensorRT's own takes two inputs at most, and no ellipsis, diagonal or capital.

Einsum(a, b, c)    →    diagonals and sums of each, then Transpose, Reshape and MatMul, from left to right
"""

import math
from typing import Any

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def _labels(equation: str, ranks: list[int]) -> tuple[list[str], str]:
    """Of each input and of the result. The axes of an ellipsis get digits, counted from the right."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    counts = [rank - len(term) + 3 if "..." in term else 0 for term, rank in zip(terms, ranks)]
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))

    def spelled(term: str, count: int) -> str:
        return term.replace("...", "".join(map(str, reversed(range(count)))))

    return [*map(spelled, terms, counts)], spelled(right, max(counts))


def _arranged(x: Value, labels: str, wanted: str) -> Value:
    """With the wanted axes in that order, and summed over the others."""
    x = x.sum(*(n for n, c in enumerate(labels) if c not in wanted))
    kept = [c for c in labels if c in wanted]
    return x.transpose(*map(kept.index, wanted)) if wanted else x


def _diagonals(b: Builder, x: Value, labels: str) -> tuple[Value, str]:
    while twice := next((c for c in labels if labels.count(c) > 1), None):
        first, last = labels.index(twice), labels.rindex(twice)
        rows, columns = (b.arange(x.dim(n)).unsqueeze(*range(1, x.ndim - n)) for n in (first, last))
        x, labels = b.where(rows.equals(columns), x, 0).sum(last), labels[:last] + labels[last + 1 :]
    return x, labels


def _product(x: Value, left: str, y: Value, right: str, needed: str) -> tuple[Value, str]:
    batch = "".join(c for c in left if c in right and c in needed)
    inner = "".join(c for c in left if c in right and c not in needed)
    rows = "".join(c for c in left if c not in right and c in needed)
    columns = "".join(c for c in right if c not in left and c in needed)
    x, y, n = (
        _arranged(x, left, batch + rows + inner),
        _arranged(y, right, batch + inner + columns),
        len(batch),
    )
    xs: list[Any] = x.dims
    ys: list[Any] = y.dims
    heights, widths = xs[n : n + len(rows)], ys[n + len(inner) :]
    # With no batch, MatMul takes the rows as they are. TensorRT 8.5 can misread a dynamic reshape there.
    lines = heights if heights and inner and not batch else [math.prod(heights)]
    x = x.reshape(*xs[:n], *lines, math.prod(xs[n + len(rows) :]))
    y = y.reshape(*ys[:n], math.prod(ys[n : n + len(inner)]), math.prod(widths))
    z = x @ y if inner else x * y
    return z.reshape(*z.dims[:n], *heights, *widths), batch + rows + columns


def lower(b: Builder, op: Op) -> Value:
    terms, wanted = _labels(op.attrs["equation"], [x.ndim for x in op.inputs])
    (x, labels), *rest = (_diagonals(b, *pair) for pair in zip(op.inputs, terms))
    for n, (y, right) in enumerate(rest, 2):
        x, labels = _product(x, labels, y, right, wanted + "".join(terms[n:]))
    return _arranged(x, labels, wanted)


EINSUM = Rewrite("einsum", ("Einsum",), lower, "Transpose, Reshape and MatMul")
