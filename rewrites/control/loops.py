"""while, unrolled.

while(condition, state…) { body }    →    body ─ body ─ …, for as long as the condition folds to true

A loop over the images of a batch folds once the batch size is fixed.
"""

from collections.abc import Callable
from typing import Any

from ..core.builder import Builder
from ..core.rewrite import Declined, NeedsFixedShapes, Rewrite
from ..core.sweep import sweep
from ..core.value import Op, Value

MAX_TURNS = 1024
MAX_TURNS_IN_ALL = 16384
"""Nested loops multiply."""


def lower(b: Builder, op: Op) -> list[Value]:
    condition, *rest = op.inputs
    state, captured = rest[: len(op.results)], rest[len(op.results) :]
    for _ in range(MAX_TURNS + 1):
        if condition.const is None:
            if condition.varies:
                raise Declined("how often it runs depends on the inputs' elements, so it cannot be unrolled")
            raise NeedsFixedShapes("how often it runs depends on a shape: give that one size in --shape")
        if not condition.const.item():
            return state
        b.turns += 1
        if b.turns > MAX_TURNS_IN_ALL:
            raise Declined(
                f"the loops run over {MAX_TURNS_IN_ALL} times in all, which is the most that is unrolled"
            )
        condition, *state = sweep(b, op.attrs["body"], [*state, *captured])
    raise Declined(f"it runs over {MAX_TURNS} times, which is the most that is unrolled")


def reference(condition: Any, *rest: Any, body: Callable[..., list[Any]]) -> tuple[Any, ...]:
    state = list(rest)
    while condition.item():
        condition, *changed = body(*state)
        state[: len(changed)] = changed
    return tuple(state)


WHILE = Rewrite("while", ("paddle::while",), lower, "its body, unrolled", reference)
