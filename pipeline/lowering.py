"""The rewrite stage: from exported.onnx to model.onnx, for one target and one range of shapes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx_graphsurgeon as gs

from paddle2trt.plugins.targets import TARGETS, Target
from paddle2trt.rewrites import Rewrite
from paddle2trt.rewrites.core.dims import ShapeError
from paddle2trt.rewrites.core.rewrite import Settings
from paddle2trt.rewrites.core.sweep import op_type
from paddle2trt.rewrites.runner import Rewritten, run_rewrites

from .errors import BadInputError, NotConvertibleError
from .export.assembly import IR_VERSION
from .report import CutOffs, InputRange, Options
from .shapes import spell

_LARGEST_SMALLEST_BATCH = 64


@dataclass(frozen=True)
class Lowered:
    result: Rewritten
    ranges: list[InputRange]


def kept_whole(rewrites: Sequence[Rewrite]) -> set[str]:
    return {
        op.removeprefix("paddle::") for rewrite in rewrites for op in rewrite.ops if op.startswith("paddle::")
    }


def load_graph(path: Path) -> gs.Graph:
    return gs.import_onnx(onnx.load(path))


def to_model(graph: gs.Graph) -> onnx.ModelProto:
    return gs.export_onnx(graph, do_type_check=False, ir_version=IR_VERSION)


def lower(
    graph: gs.Graph, rewrites: Sequence[Rewrite], options: Options, plan: Callable[[int], list[InputRange]]
) -> Lowered:
    """`plan` gives the ranges for a smallest batch. That grows from 1 until the model accepts it."""
    target, first_error = TARGETS[options.target], None
    tried: list[list[InputRange]] = []
    for smallest_batch in range(1, _LARGEST_SMALLEST_BATCH + 1):
        if (ranges := plan(smallest_batch)) in tried:
            break
        tried.append(ranges)
        settings = Settings(
            target, {x.name: x.max for x in ranges}, options.nms, options.nms_candidates, options.nms_rounds
        )
        shapes = {x.name: [low if low == high else None for low, high in zip(x.min, x.max)] for x in ranges}
        try:
            result = run_rewrites(graph, rewrites, settings, shapes)
            if any(x.min != x.max for x in ranges):
                _try_shapes(result.graph, target, {x.name: x.min for x in ranges})
        except ShapeError as error:
            first_error = first_error or error
            continue
        return Lowered(result, ranges)
    given = ", ".join(f"{x.name}={spell(x.min)}" + (f"…{spell(x.max)}" * (x.min != x.max)) for x in tried[0])
    raise BadInputError(f"The model does not take {given}. {first_error}. Change --shape or --inputs.")


def blockers(result: Rewritten, target: Target) -> list[str]:
    """Each node that the target cannot build, with the reason."""
    reasons: dict[str, list[str]] = {}
    for event in result.events:
        if event.kind == "declined":
            reasons.setdefault(event.node, []).append(event.text)
    found = {}
    for node in result.graph.nodes:
        origin = node.name.split("/")[0]
        if node.domain in ("paddle", "paddle2trt") or op_type(node) in target.missing_ops:
            found[origin] = reasons.get(origin, [f"{target.name} cannot build {op_type(node)}"])[0]
    declined = {origin: texts[0] for origin, texts in reasons.items()}
    if any(node.domain == "paddle2trt" for node in result.graph.nodes):
        found = {origin: text for origin, text in (declined | found).items() if origin in declined} or found
    return [f"{origin}: {text}" for origin, text in found.items()]


def require_buildable(result: Rewritten, target: Target) -> None:
    if found := blockers(result, target):
        raise NotConvertibleError("\n  ".join([f"These ops cannot be converted for {target.name}:", *found]))


def find_cut_offs(graph: gs.Graph) -> CutOffs | None:
    last = next((n for n in reversed(graph.nodes) if n.domain == "paddle" and "keep_top_k" in n.attrs), None)
    if last is None:
        return None
    threshold = max(last.attrs["score_threshold"], last.attrs.get("post_threshold", float("-inf")))
    return CutOffs(score_threshold=threshold, keep_top_k=last.attrs["keep_top_k"])


def _try_shapes(graph: gs.Graph, target: Target, shapes: Mapping[str, Sequence[int]]) -> None:
    run_rewrites(graph, (), Settings(target), shapes)
