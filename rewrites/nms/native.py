"""multiclass_nms3 in standard ops.

the K best pairs ─ K×K "i suppresses j" ─ rounds of suppression ─ the best survivors ─ Paddle's order

It is exact if the rounds settle every row that matters, and if the pairs fit in K or enough of them survive.
The graph flags an input for which either fails. This is the form "sorted"; counted.py has a faster one for
large problems.
"""

import numpy as np

from ..core.builder import Builder
from ..core.value import Op, Value
from . import counted
from .candidates import flag_overflow, select_candidates
from .greedy import flag_undecided, suppress
from .problem import Detections, Problem, by_class


def native_nms(b: Builder, op: Op, p: Problem) -> tuple[Detections, Value]:
    if b.settings.form("native_nms") == "counted" and counted.suits(b, op, p):
        return counted.counted_nms(b, op, p)
    rows, valid, ahead, rivals, overflow, size = select_candidates(b, p)
    survivors = suppress(
        b,
        rows.boxes,
        valid,
        rivals,
        threshold=op.attrs["nms_threshold"],
        eta=op.attrs["nms_eta"],
        normalized=p.normalized,
        longest=min(p.per_class, size),
    )
    rank = survivors.kept @ ahead
    in_reach = rank < p.per_image
    chosen = ((survivors.kept > 0) & in_reach).squeeze(1)
    counts = chosen.astype(np.float32).sum(1)
    flag_undecided(b, survivors, in_reach)
    if overflow is not None:
        flag_overflow(b, p, overflow, counts, size)
    return by_class(b, p, rows, chosen, rank.squeeze(1)), counts
