"""A fault that only the engine has. More outputs change what TensorRT fuses, so it can vanish on the way."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from onnx import TensorProto

from ..folder import MODEL
from .engines import STALE, trial_engines
from .inquiry import Inquiry
from .results import Culprit
from .tracing import relative_error
from .walk import Walker

_MOST_SHOWN = 200


def in_engine(inquiry: Inquiry) -> Culprit:
    bench, case = inquiry.bench, inquiry.case
    with trial_engines(bench) as engines:
        if obstacle := engines.obstacle or bench.model.without_reference():
            return Culprit(
                stage="engine", reason=f"Only the engine differs, and it cannot be traced: {obstacle}."
            )
        inquiry.announce("Building engines that show their tensors")
        if bench.accepts(case, engines.run_showing(case)):
            return Culprit(stage="engine", reason=STALE)
        bound = bench.tolerances("engine")[0].error
        tensor = first_wrong(bench.model, case.feeds, partial(engines.run_showing, case), bound)
    if tensor is None:
        return inquiry.at_output("engine", bench.model)
    expected = dict(bench.model.values(case.feeds, [tensor]))[tensor]
    return Culprit(
        stage="engine",
        reason=f"{tensor} is the first tensor in which the engine leaves {MODEL}.",
        reproducer=inquiry.reproduce(bench.model, tensor, bench.model.makers, expected),
        **inquiry.blame(bench.model, tensor),
    )


def first_wrong(
    graph: Walker,
    feeds: Mapping[str, np.ndarray],
    show: Callable[[Sequence[str]], Mapping[str, np.ndarray]],
    bound: float,
) -> str | None:
    """`show` costs a build, so it gets evenly spread tensors, and then those before the first wrong one."""
    kinds = (TensorProto.FLOAT, TensorProto.FLOAT16)
    floats = {
        x.name
        for x in (*graph.graph.value_info, *graph.graph.output)
        if x.type.tensor_type.elem_type in kinds
    }
    names, found = [name for name in graph.makers if name in floats], None
    while names:
        stride = math.ceil(len(names) / _MOST_SHOWN)
        seen = show(shown := names[stride - 1 :: stride])
        wrong = (
            name for name, want in graph.values(feeds, shown) if relative_error(want, seen[name]) > bound
        )
        if first := next(wrong, None):
            found, end = first, names.index(first)
            names = names[end - stride + 1 : end]
        else:
            names = names[len(shown) * stride :]
    return found
