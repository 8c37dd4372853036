"""index_sample, which picks from each row by that row's indices.

x [N, M], index [N, K]    →    GatherElements
"""

import numpy as np

from .signature import by_signature

INDEX_SAMPLE = by_signature(
    "index_sample",
    "GatherElements",
    lambda b, x, index: b.op("GatherElements", x, index, axis=1),
    lambda x, index: np.take_along_axis(x, index, 1),
)
