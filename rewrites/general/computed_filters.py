"""A convolution whose filter is computed from the inputs, where the target wants a constant one.

Conv(x, w)    →    MatMul(w as a matrix, the windows of x)
"""

from ..core.builder import Builder
from ..core.rewrite import Declined, Rewrite
from ..core.value import Op, Value
from ..ops.unfold import windows
from .convs import with_bias


def lower(b: Builder, op: Op) -> Value | None:
    x, w, *bias = op.inputs
    if b.settings.target.computed_filters or not w.varies:
        return None
    if op.type != "Conv" or op.attrs.get("auto_pad", "NOTSET") != "NOTSET":
        raise Declined(
            f"its filter is computed from the inputs, and {b.settings.target.name} needs a constant one"
        )
    kernel = [b.fixed(w, axis, "the filter's size") for axis in range(2, w.ndim)]
    ones, groups = [1] * len(kernel), op.attrs.get("group", 1)
    pads = op.attrs.get("pads", [0, 0] * len(kernel))
    columns = windows(b, x, kernel, op.attrs.get("strides", ones), pads, op.attrs.get("dilations", ones))
    matrix = w.reshape(0, -1)
    y = matrix.reshape(groups, -1, matrix.dim(1)) @ columns.reshape(0, groups, matrix.dim(1), -1)
    return with_bias(y.reshape(0, w.dim(0), *columns.dims[2:]), bias)


COMPUTED_FILTERS = Rewrite("computed_filters", ("Conv", "ConvTranspose"), lower, "windows and MatMul")
