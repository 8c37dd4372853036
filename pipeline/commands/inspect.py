"""inspect: what a model holds, and what converting it would do."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from paddle2trt.rewrites import Rewrite

from .. import lowering
from ..conversion import Conversion, Model
from ..engine import machine
from ..errors import BadInputError, NotConvertibleError
from ..export.summary import TensorInfo
from ..extensions import gather_rewrites
from ..folder import EXPORTED
from ..onnx_files import read_graph
from ..progress import Progress, Stages
from ..report import Options
from ..shapes import ShapeSpec
from ..source import find_libraries, find_source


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
    tensors: list[TensorInfo]
    """The names that --outputs takes, if they were asked for."""


def inspect(
    model: str | Path,
    *,
    target: str | None = None,
    shapes: Mapping[str, ShapeSpec] | None = None,
    tensors: bool = False,
    rewrites: Sequence[Rewrite | str] = (),
    op_libraries: Sequence[str | Path] = (),
    progress: Progress | None = None,
) -> Inspection:
    """Read the model and try the rewrites on it, without building or writing anything."""
    options, stage = Options(target=machine.find_target(target).name), Stages(progress)
    job = Conversion(
        find_source(model), options, shapes or {}, gather_rewrites(rewrites), find_libraries(op_libraries)
    )
    with stage("read", "Reading the model"):
        opened = job.open_model()
    summary, missing = opened.summary, opened.unsupported(lowering.kept_whole(job.rewrites))
    lowerings = {op: rewrite.lowers_to for rewrite in job.rewrites[::-1] for op in rewrite.ops}
    ops = [
        OpUse(
            op=op,
            count=count,
            lowers_to=None if op in missing else lowerings.get(f"paddle::{op}", "standard ONNX"),
        )
        for op, count in sorted(summary.ops.items())
    ]
    with stage("rewrite", "Trying the rewrites"):
        blockers, notes = ([f"{op}: no lowering" for op in missing], []) if missing else _try(job, opened)
    return Inspection(
        format=opened.format,
        target=options.target,
        inputs=summary.inputs,
        outputs=summary.outputs,
        ops=ops,
        blockers=blockers,
        notes=notes,
        tensors=summary.tensors if tensors else [],
    )


def _try(job: Conversion, opened: Model) -> tuple[list[str], list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            job.export(opened, Path(folder))
        except NotConvertibleError as error:
            return [str(error)], []
        graph = read_graph(Path(folder, EXPORTED))
    try:
        lowered = job.lower(graph, opened.summary.inputs, None)
    except BadInputError as error:
        if job.shapes:
            raise
        return [], [f"The rewrites were not tried. {error}"]
    notes = [
        f"{event.node}: {event.text}" for event in lowered.result.events if event.kind in ("note", "warning")
    ]
    return lowering.blockers(lowered.result), [*lowered.remarks, *dict.fromkeys(notes)]
