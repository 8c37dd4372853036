"""inspect: what a model holds, and what converting it would do."""

import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from paddle2trt.plugins.targets import Target
from paddle2trt.rewrites.order import REWRITES

from .. import lowering
from ..engine import machine
from ..errors import BadInputError, NotConvertibleError
from ..export.model import PaddleModel
from ..export.summary import TensorInfo
from ..folder import EXPORTED
from ..progress import Progress, Stages
from ..report import Options
from ..shapes import ShapeSpec, plan_ranges
from ..source import find_source


class OpUse(BaseModel):
    op: str
    count: int
    lowers_to: str | None
    """None for an op that cannot be converted."""


class Inspection(BaseModel):
    format: str
    target: str
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    ops: list[OpUse]
    blockers: list[str]
    """Why it cannot be converted for the target. Empty if nothing is known to stand in the way."""
    notes: list[str]


def inspect(
    model: str | Path,
    *,
    target: str | None = None,
    shapes: Mapping[str, ShapeSpec] | None = None,
    progress: Progress | None = None,
) -> Inspection:
    """Read the model and try the rewrites on it, without building or writing anything."""
    chosen, source, stage = machine.find_target(target), find_source(model), Stages(progress)
    with stage("read", "Reading the model"):
        paddle = PaddleModel(source)
    summary, missing = paddle.summary, paddle.unsupported(lowering.kept_whole(REWRITES))
    lowerings = {op: rewrite.lowers_to for rewrite in REWRITES[::-1] for op in rewrite.ops}
    ops = [
        OpUse(
            op=op,
            count=count,
            lowers_to=None if op in missing else lowerings.get(f"paddle::{op}", "standard ONNX"),
        )
        for op, count in sorted(summary.ops.items())
    ]
    with stage("rewrite", "Trying the rewrites"):
        blockers, notes = (
            ([f"{op}: no lowering" for op in missing], []) if missing else _try(paddle, chosen, shapes or {})
        )
    return Inspection(
        format="legacy" if source.legacy else "pir",
        target=chosen.name,
        inputs=summary.inputs,
        outputs=summary.outputs,
        ops=ops,
        blockers=blockers,
        notes=notes,
    )


def _try(paddle: PaddleModel, target: Target, shapes: Mapping[str, ShapeSpec]) -> tuple[list[str], list[str]]:
    declared = paddle.summary.inputs
    with tempfile.TemporaryDirectory() as folder:
        try:
            paddle.export(lowering.kept_whole(REWRITES), Path(folder, EXPORTED))
        except NotConvertibleError as error:
            return [str(error)], []
        graph = lowering.load_graph(Path(folder, EXPORTED))
    try:
        lowered = lowering.lower(
            graph, REWRITES, Options(target=target.name), partial(plan_ranges, declared, shapes, None)
        )
    except BadInputError as error:
        if shapes:
            raise
        return [], [f"The rewrites were not tried. {error}"]
    notes = [
        f"{event.node}: {event.text}" for event in lowered.result.events if event.kind in ("note", "warning")
    ]
    return lowering.blockers(lowered.result), list(dict.fromkeys(notes))
