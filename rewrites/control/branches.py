"""if and select_input.

a condition that folds    →    the branch that it takes
any other                 →    both branches, and Where between their results, padded to one size
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.inference import elements
from ..core.rewrite import Declined, Rewrite
from ..core.sweep import sweep
from ..core.value import Op, Type, Value
from ..padding.markers import trim, untrim


def lower_if(b: Builder, op: Op) -> list[Value]:
    condition, *captured = op.inputs
    if condition.const is not None:
        return sweep(b, op.attrs["then_branch" if condition.const.item() else "else_branch"], captured)
    condition = condition.reshape()

    def branch(name: str, holds: Value) -> list[Value]:
        b.conditions.append(holds)
        try:
            return sweep(b, op.attrs[name], captured)
        finally:
            b.conditions.pop()

    taken = branch("then_branch", condition)
    # A legacy program has one `if` for each side, and a select_input after them.
    if op.attrs.get("fake_false_branch"):
        return taken
    pairs = zip(branch("else_branch", ~condition), taken)
    return [
        b.emit(Op("paddle::select_input", [condition, *pair], {}, [Type(None, None)]))[0] for pair in pairs
    ]


def lower_select(b: Builder, op: Op) -> Value:
    mask, no, yes = op.inputs
    if mask.const is not None or no is yes:
        return yes if no is yes or mask.const.item() else no
    if no.ndim != yes.ndim or no.dtype != yes.dtype:
        raise Declined("its two branches give tensors of different rank or type")
    condition = mask.reshape().astype(bool)
    sides, sizes = [untrim(b, no)[0], untrim(b, yes)[0]], {}
    for axis in range(no.ndim):
        true_sizes = [b.value(x.dim(axis), np.int64) for x in (no, yes)]
        if no.shape[axis] != yes.shape[axis] or true_sizes[0].varies:
            rooms = [b.largest(side, axis) for side in sides]
            room = max(min(rooms[0], _ceiling(condition, true_sizes[0], rooms[0])), rooms[1])
            sides = [b.pad_to(side, axis, room) for side in sides]
            sizes[axis] = b.bounded(b.where(condition, true_sizes[1], true_sizes[0]), room)
    chosen = b.where(condition, sides[1], sides[0])
    if chosen.dtype.kind == "i":
        chosen = b.bounded(chosen, b.maximum(*sides))
    return trim(b, chosen, sizes)


def _ceiling(condition: Value, size: Value, default: int) -> int:
    """If the condition is `size > n`, the false branch needs room for n only, as for capped proposals."""
    while condition.producer and condition.producer.type in ("Cast", "Reshape", "Squeeze"):
        condition = condition.producer.inputs[0]
    test = condition.made_by("Greater")
    if test and test.inputs[1].const is not None and elements(test.inputs[0]) == elements(size):
        return int(test.inputs[1].const.item())
    return default


def if_reference(
    condition: np.ndarray, *captured: Any, then_branch: Callable, else_branch: Callable, **_: Any
) -> tuple[Any, ...]:
    return tuple((then_branch if condition.item() else else_branch)(*captured))


IF = Rewrite("if", ("paddle::if",), lower_if, "one branch, or both and Where", if_reference)
SELECT_INPUT = Rewrite(
    "select_input",
    ("paddle::select_input",),
    lower_select,
    "Where",
    lambda mask, *sides: sides[int(mask.item())],
)
