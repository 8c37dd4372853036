"""Outputs with a row for each region proposal, as those of a two-stage detector without its last NMS.

Proposals are ranked by score, so two whose scores differ only by rounding can come in either order.
"""

from collections.abc import Sequence

import numpy as np

_SHARE = 0.02
"""Of the rows, that may be out of place."""
_REACH = 3
"""How many places a row may have moved."""


def in_paddles_order(
    expected: Sequence[np.ndarray], actual: Sequence[np.ndarray], errors: Sequence[float]
) -> tuple[list[np.ndarray], dict[int, int]]:
    """`actual` with such rows put back, and how many those were in each output.

    A row moves in all outputs of its length at once, and only to a place where it is within `errors` in each.
    """
    groups: dict[int, list[int]] = {}
    for n, (want, got) in enumerate(zip(expected, actual)):
        if want.dtype.kind == "f" and want.ndim and want.size and want.shape == got.shape:
            groups.setdefault(len(want), []).append(n)
    ordered, moved = list(actual), {}
    for group in groups.values():
        order = _order([(expected[n], actual[n], errors[n] * np.abs(expected[n]).max()) for n in group])
        if count := int((order != np.arange(len(order))).sum()):
            for n in group:
                ordered[n], moved[n] = actual[n][order], count
    return ordered, moved


def _order(outputs: Sequence[tuple[np.ndarray, np.ndarray, float]]) -> np.ndarray:
    """Our row for each of Paddle's. Unless all of them find one, nothing moves."""

    def fits(theirs: int, ours: int) -> bool:
        return all(np.abs(want[theirs] - got[ours]).max() <= bound for want, got, bound in outputs)

    unchanged = np.arange(len(outputs[0][0]))
    astray = [row for row in range(len(unchanged)) if not fits(row, row)]
    if len(astray) > _SHARE * len(unchanged):
        return unchanged
    order, free = unchanged.copy(), list(astray)
    for row in astray:
        if (partner := next((x for x in free if abs(x - row) <= _REACH and fits(row, x)), None)) is None:
            return unchanged
        order[row] = partner
        free.remove(partner)
    return order
