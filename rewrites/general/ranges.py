"""A Range of dynamic length. TensorRT 8.5 fuses it with a reshape, and then counts along the wrong axis.

Range(start, stop, step)    →    Slice(the constant 0, 1, 2, … up to the largest length) · step + start
"""

import numpy as np

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.sizes import as_integer
from ..core.value import Op, Value


def from_a_table(b: Builder, op: Op) -> Value | None:
    if b.settings.target.counts_in_fusions:
        return None
    start, stop, step = op.inputs
    count = _length(b, start, stop, step)
    if (most := b.largest_value(count)) is None:
        return None
    # A length such as 1024 - width is not at its largest when the inputs are, so the table has room to spare.
    widest = max((size for shape in b.settings.largest.values() for size in shape), default=0)
    # 8.5 confuses the slices of equal tables, so each has a length of its own.
    table = b.constant(np.arange(2 * max(int(most), widest, 32) + next(b.serial_numbers)), np.int32)
    return table.slice(0, 0, count).astype(start.dtype) * step + start


def _length(b: Builder, start: Value, stop: Value, step: Value) -> Value:
    first, last, stride = (as_integer(x) for x in (start, stop, step))
    if first is None or last is None or stride is None:
        steps = (stop - start).astype(np.float32) / step.astype(np.float32)
        return b.maximum(b.op("Ceil", steps), 0).astype(np.int64)
    if first.const == 0 and stride.const == 1:
        return last
    return b.maximum((last - first + stride - b.where(stride > 0, 1, -1)) / stride, 0)


RANGES = Rewrite("ranges", ("Range",), from_a_table, "a slice of a constant")
