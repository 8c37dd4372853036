"""The rewrite stage: from exported.onnx to model.onnx, for one target and one range of shapes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import onnx_graphsurgeon as gs

from paddle2trt.plugins.targets import TARGETS, Target
from paddle2trt.rewrites import Rewrite
from paddle2trt.rewrites.core.dims import ShapeError
from paddle2trt.rewrites.core.rewrite import FORMS, NeedsFixedShapes, Settings
from paddle2trt.rewrites.runner import Rewritten, run_rewrites

from .errors import BadInputError, NotConvertibleError
from .report import CutOffs, InputRange, Options
from .shapes import spell

Plan = Callable[[int, bool], list[InputRange]]
"""Gives the inputs' ranges, for a smallest batch, and for whether the batch must have just one size."""

_LARGEST_SMALLEST_BATCH = 64


@dataclass(frozen=True)
class Lowered:
    result: Rewritten
    ranges: list[InputRange]
    remarks: list[str]


def kept_whole(rewrites: Sequence[Rewrite]) -> set[str]:
    return {
        op.removeprefix("paddle::") for rewrite in rewrites for op in rewrite.ops if op.startswith("paddle::")
    }


def lower(graph: gs.Graph, rewrites: Sequence[Rewrite], options: Options, plan: Plan) -> Lowered:
    """The smallest batch grows from 1 until the model accepts it. A loop over it allows only one."""
    first_error = None
    tried: list[list[InputRange]] = []
    for smallest_batch in range(1, _LARGEST_SMALLEST_BATCH + 1):
        if (ranges := plan(smallest_batch, False)) in tried:
            break
        tried.append(ranges)
        try:
            result = rewrite(graph, rewrites, options, ranges)
            rigid = [name for name, why in result.blockers.items() if isinstance(why, NeedsFixedShapes)]
            if rigid and (fixed := plan(smallest_batch, True)) != ranges:
                remark = (
                    f"{rigid[0]} is unrolled for one batch size. Convert once for each size that you need."
                )
                return Lowered(rewrite(graph, rewrites, options, fixed), fixed, [remark])
            if not result.blockers and any(x.min != x.max for x in ranges):
                _try_shapes(result.graph, options, {x.name: x.min for x in ranges})
        except ShapeError as error:
            first_error = first_error or error
            continue
        return Lowered(result, ranges, [])
    given = ", ".join(f"{x.name}={spell(x.min)}" + (f"…{spell(x.max)}" * (x.min != x.max)) for x in tried[0])
    raise BadInputError(f"The model does not take {given}. {first_error}. Change --shape or --inputs.")


def rewrite(
    graph: gs.Graph, rewrites: Sequence[Rewrite], options: Options, ranges: Sequence[InputRange]
) -> Rewritten:
    for name, form in options.forms.items():
        if form not in FORMS.get(name, ()):
            known = ", ".join(f"{name}={'|'.join(forms)}" for name, forms in FORMS.items())
            raise BadInputError(f"There is no form {name}={form}. Choose from {known}.")
    settings = Settings(
        TARGETS[options.target],
        largest={x.name: x.max for x in ranges},
        precision=options.precision,
        keep_fp32=options.keep_fp32,
        nms=options.nms,
        nms_candidates=options.nms_candidates,
        nms_rounds=options.nms_rounds,
        forms=options.forms,
    )
    shapes = {x.name: [low if low == high else None for low, high in zip(x.min, x.max)] for x in ranges}
    return run_rewrites(graph, rewrites, settings, shapes)


def blockers(result: Rewritten) -> list[str]:
    return [f"{origin}: {reason}" for origin, reason in result.blockers.items()]


def require_buildable(result: Rewritten, target: Target) -> None:
    if found := blockers(result):
        raise NotConvertibleError("\n  ".join([f"These ops cannot be converted for {target.name}:", *found]))


def find_cut_offs(graph: gs.Graph) -> CutOffs | None:
    last = next((n for n in reversed(graph.nodes) if n.domain == "paddle" and "keep_top_k" in n.attrs), None)
    if last is None:
        return None
    threshold = max(last.attrs["score_threshold"], last.attrs.get("post_threshold", float("-inf")))
    return CutOffs(score_threshold=threshold, keep_top_k=last.attrs["keep_top_k"])


def _try_shapes(graph: gs.Graph, options: Options, shapes: Mapping[str, Sequence[int]]) -> None:
    run_rewrites(graph, (), Settings(TARGETS[options.target]), shapes)
