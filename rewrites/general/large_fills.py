"""A large constant whose elements are all alike, which is how the stock exporter writes `full`.

op(constant)    →    op(Expand(one number))
"""

from ..core.builder import Builder
from ..core.folding import MAX_GROWTH
from ..core.rewrite import ANY_OP, Rewrite
from ..core.value import Op, Value

_NEED_CONSTANTS = ("Conv", "ConvTranspose", "DequantizeLinear", "QuantizeLinear")


def _is_fill(x: Value | None) -> bool:
    if x is None or x.const is None or x.weight or x.const.size <= 2 * MAX_GROWTH:
        return False
    return bool((x.const == x.const.flat[0]).all())


def lower(b: Builder, op: Op) -> list[Value] | None:
    if "::" in op.type or op.type in _NEED_CONSTANTS or not any(map(_is_fill, op.inputs)):
        return None
    inputs = [b.full(x.shape, x.const.flat[0], x.dtype) if _is_fill(x) else x for x in op.inputs]
    return b.emit(Op(op.type, inputs, op.attrs), len(op.results))


LARGE_FILLS = Rewrite("large_fills", (ANY_OP,), lower, "Expand")
