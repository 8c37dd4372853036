"""CumSum, where the target would loop over the axis one element at a time.

x    →    x + x moved by 1, that + itself moved by 2, then by 4, …: log₂ of the axis's length in steps
"""

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value


def lower(b: Builder, op: Op) -> Value | None:
    x, along = op.inputs
    if b.settings.target.cumulative_layer or along.const is None:
        return None
    axis = along.const.item() % x.ndim
    shape, longest = x.dims, b.largest(x, axis)

    def shifted(y: Value, by: int) -> Value:
        zeros = b.full([*shape[:axis], 1, *shape[axis + 1 :]], 0, x.dtype)
        places = b.arange(shape[axis]) + (by if op.attrs.get("reverse") else -by)
        return b.concat([y, zeros], axis).take(
            b.where(places < 0, shape[axis], b.minimum(places, shape[axis])), axis
        )

    x = shifted(x, 1) if op.attrs.get("exclusive") else x
    with b.in_fp32():
        for step in range((longest - 1).bit_length()):
            x = x + shifted(x, 2**step)
    return x


SHIFTED_SUMS = Rewrite("shifted_sums", ("CumSum",), lower, "shifted sums")
