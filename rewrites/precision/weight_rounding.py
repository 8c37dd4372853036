"""Filters rounded to FP16 so that the errors within each window cancel.

Neighbouring pixels are much alike, so what a window's rounding adds to the result is mostly the sum of its
errors, and it adds the same everywhere. Taking the taps from the largest to the smallest, each makes up for
its share of the error so far. TensorRT then finds nothing left to round.
"""

from collections.abc import Collection

import numpy as np
import onnx_graphsurgeon as gs

from .fp16 import LARGEST


def round_filters(graph: gs.Graph, pinned: Collection[str]) -> None:
    for filters in {
        node.inputs[1].name: node.inputs[1] for node in graph.nodes if node.op == "Conv"
    }.values():
        if (
            isinstance(filters, gs.Constant)
            and filters.values.dtype == np.float32
            and all(node.op == "Conv" and node.name not in pinned for node in filters.outputs)
        ):
            filters.values = balanced(filters.values)


def balanced(filters: np.ndarray) -> np.ndarray:
    windows = filters.reshape(filters.shape[0] * filters.shape[1], -1)
    order = np.argsort(-abs(windows), axis=1)
    taps, error = np.take_along_axis(windows, order, 1).T.copy(), np.zeros(len(windows), np.float32)
    for done, tap in enumerate(taps):
        # A zero stays one: it may be a pruned weight, or a tap in time that a shift does not read.
        rounded = ((tap - error / (len(taps) - done)) * (tap != 0)).clip(-LARGEST, LARGEST).astype(np.float16)
        error += rounded - tap
        tap[:] = rounded
    result = np.empty_like(windows)
    np.put_along_axis(result, order, taps.T, 1)
    return result.reshape(filters.shape)
