"""convert: export, rewrite, build and check."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from paddle2trt.rewrites.core.rewrite import NmsMode
from paddle2trt.rewrites.order import REWRITES

from .. import folder as files
from .. import lowering
from ..arrays import Arrays, numbered, read_feeds, write_arrays
from ..check import check_folder, require_agreement
from ..engine import machine
from ..engine.stage import build_engine
from ..errors import BadInputError
from ..export.model import PaddleModel
from ..progress import Progress, Stages
from ..report import Options, Precision, Report, first_problem
from ..samples import generate_feeds
from ..shapes import ShapeSpec, plan_ranges
from ..source import find_source
from ..versions import installed_versions
from ..worker import logging_to


def convert(
    model: str | Path,
    output: str | Path,
    *,
    target: str | None = None,
    precision: Precision = "fp32",
    inputs: Arrays | None = None,
    shapes: Mapping[str, ShapeSpec] | None = None,
    nms: NmsMode = "auto",
    nms_candidates: int | None = None,
    nms_rounds: int | None = None,
    tactic_sources: Sequence[str] | None = None,
    engine: bool = True,
    check: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Convert a Paddle model into the folder `output`. Raises MismatchError if the check disagrees."""
    chosen = machine.find_target(target)
    try:
        options = Options(
            target=chosen.name,
            precision=precision,
            nms=nms,
            nms_candidates=nms_candidates,
            nms_rounds=nms_rounds,
            tactic_sources=None if tactic_sources is None else list(tactic_sources),
        )
    except ValidationError as error:
        raise BadInputError(f"Bad option {first_problem(error)}.") from None
    source, folder, stage = find_source(model), Path(output).expanduser().resolve(), Stages(progress)
    files.check_writable(folder)

    with files.staging(folder) as scratch, logging_to(scratch / files.LOG):
        with stage("export", "Exporting to ONNX"):
            paddle = PaddleModel(source)
            declared = paddle.summary.inputs
            sample = None if inputs is None else read_feeds(inputs, declared)
            paddle.export(lowering.kept_whole(REWRITES), scratch / files.EXPORTED)

        with stage("rewrite", "Lowering Paddle's ops"):
            graph = lowering.load_graph(scratch / files.EXPORTED)
            lowered = lowering.lower(
                graph, REWRITES, options, partial(plan_ranges, declared, shapes or {}, sample)
            )
            result = lowered.result
            lowering.require_buildable(result, chosen)
            onnx_model = lowering.to_model(result.graph)
            (scratch / files.MODEL).write_bytes(onnx_model.SerializeToString())
        report = Report(
            model=f"{source.program.parent.name}/{source.program.name}",
            versions=installed_versions(),
            options=options,
            inputs=lowered.ranges,
            outputs=result.outputs,
            limits=result.limits,
            rewrites=result.events,
            fp32_nodes=result.fp32_nodes,
            remarks=lowered.remarks,
            cut_offs=lowering.find_cut_offs(graph),
            quantized=any(node.op == "DequantizeLinear" for node in result.graph.nodes),
        )

        if check:
            with stage("paddle", "Running Paddle"):
                feeds = generate_feeds(report.inputs) if sample is None else sample
                write_arrays(scratch / files.INPUTS, feeds)
                write_arrays(scratch / files.EXPECTED, numbered(paddle.predict(feeds)))
        if engine and (obstacle := machine.why_cannot_build(chosen)):
            report.remarks.append(f"No engine was built: {obstacle}. `paddle2trt build` makes it later.")
        elif engine:
            with stage("build", f"Building the {chosen.name} engine"):
                build_engine(scratch, report, onnx_model.graph)
        if check:
            with stage("check", "Checking against Paddle"):
                check_folder(scratch, report, "generated" if sample is None else "given")
        report.seconds = stage.seconds
        files.publish(scratch, folder, report)
    require_agreement(report)
    return report
