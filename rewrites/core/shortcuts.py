"""Ops that change nothing, and reshapes whose target can be a constant."""

from .inference import slice_parameters
from .value import Op, Type, Value

_RESHAPES = ("Reshape", "Squeeze", "Unsqueeze")
_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1, "And": True, "Or": False}


def shortcut(op: Op) -> Value | None:
    """A simpler value that equals the op's one result."""
    x, result = op.inputs[0], op.results[0]
    if op.type == "Identity":
        return x
    if result.shape is None or x.type.shape is None:
        return None
    if op.type == "Where" and x.const is not None and not x.weight and x.const.min() == x.const.max():
        chosen = op.inputs[1 if x.const.max() else 2]
        return chosen if chosen.type == result else None
    if op.type in _NEUTRAL:
        pairs = [op.inputs] if op.type in ("Sub", "Div") else [op.inputs, op.inputs[::-1]]
        return next((a for a, b in pairs if a.type == result and _is_all(b, _NEUTRAL[op.type])), None)
    if x.type == result and _keeps_order(op):
        return x
    if op.type in _RESHAPES and (source := _before_reshapes(x, result)) is not None:
        return source
    if op.type == "Gather" and (part := _part_of_vector(op)) is not None:
        return part
    if op.type == "Reshape" and op.inputs[1].const is None:
        return _reshape_by_constant(x, op)
    return None


def _before_reshapes(x: Value, wanted: Type) -> Value | None:
    while x.producer and x.producer.type in _RESHAPES:
        x = x.producer.inputs[0]
        if x.type == wanted:
            return x
    return None


def _part_of_vector(op: Op) -> Value | None:
    """One size of a shape that was put together from sizes. It depends on less than the whole does."""
    (vector, place), made = op.inputs, op.inputs[0].made_by("Concat")
    if made is None or place.const is None or place.ndim or any(x.type.shape != (1,) for x in made.inputs):
        return None
    return made.inputs[int(place.const)].squeeze(0) if place.const < vector.shape[0] else None


def _is_all(x: Value, number: int) -> bool:
    return x.const is not None and not x.weight and bool((x.const == number).all())


def _keeps_order(op: Op) -> bool:
    if op.type == "Slice":
        parameters = slice_parameters(op)
        return parameters is not None and all(step == 1 for *_, step in parameters)
    if op.type == "Transpose":
        return op.attrs.get("perm") == list(range(op.inputs[0].ndim))
    return op.type in ("Cast", "Concat", "Expand", "Reshape", "Tile")


def _reshape_by_constant(x: Value, op: Op) -> Value | None:
    shape = op.results[0].shape or ()
    if 0 in shape:
        return None
    wanted = [
        dim if isinstance(dim, int) else 0 if x.shape[axis : axis + 1] == (dim,) else -1
        for axis, dim in enumerate(shape)
    ]
    return x.reshape(*wanted) if wanted.count(-1) <= 1 else None
