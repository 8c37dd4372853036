"""convert: export, rewrite, build and check."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from paddle2trt.rewrites import Rewrite
from paddle2trt.rewrites.core.rewrite import NmsMode

from .. import folder as files
from ..arrays import Arrays, read_feeds
from ..calibration import CalibrationData
from ..check import check_folder, require_agreement
from ..conversion import Conversion
from ..engine import machine
from ..engine.stage import build_engine, check_settings
from ..errors import BadInputError
from ..extensions import gather_rewrites
from ..progress import Progress, Stages
from ..report import Calibrator, Precision, Report, make_options
from ..shapes import ShapeSpec
from ..source import find_libraries, find_source
from ..tuning import keep_fastest
from ..worker import logging_to


def convert(
    model: str | Path,
    output: str | Path,
    *,
    target: str | None = None,
    precision: Precision = "fp32",
    inputs: Arrays | None = None,
    shapes: Mapping[str, ShapeSpec] | None = None,
    outputs: Sequence[str] = (),
    keep_fp32: Sequence[str] = (),
    keep_accuracy: bool = False,
    calibration: CalibrationData | None = None,
    calibrator: Calibrator = "minmax",
    nms: NmsMode | Literal["none"] = "auto",
    nms_candidates: int | None = None,
    nms_rounds: int | None = None,
    score_threshold: float | None = None,
    nms_threshold: float | None = None,
    nms_top_k: int | None = None,
    keep_top_k: int | None = None,
    rewrites: Sequence[Rewrite | str] = (),
    keep_ops: Sequence[str] = (),
    op_libraries: Sequence[str | Path] = (),
    plugin_libraries: Sequence[str | Path] = (),
    refittable: bool = False,
    forms: Mapping[str, str] | None = None,
    tune: bool = False,
    tactic_sources: Sequence[str] | None = None,
    optimization_level: int | None = None,
    workspace_mib: int | None = None,
    timing_cache: str | Path | None = None,
    triton: str | Path | None = None,
    engine: bool = True,
    check: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Convert a model into the folder `output`. Raises MismatchError if the check disagrees.

    Each keyword is the option of the same name in docs/converting.md.
    """
    chosen = machine.find_target(target)
    options = make_options(
        target=chosen.name,
        precision=precision,
        keep_fp32=keep_fp32,
        calibrator=calibrator,
        nms="auto" if nms == "none" else nms,
        nms_candidates=nms_candidates,
        nms_rounds=nms_rounds,
        edits={
            "outputs": outputs,
            "before_nms": nms == "none",
            "score_threshold": score_threshold,
            "nms_threshold": nms_threshold,
            "nms_top_k": nms_top_k,
            "keep_top_k": keep_top_k,
        },
        keep_ops=keep_ops,
        refittable=refittable,
        forms=forms or {},
        tactic_sources=tactic_sources,
        optimization_level=optimization_level,
        workspace_mib=workspace_mib,
    )
    if calibration is not None and precision != "int8":
        raise BadInputError("--calibration is for INT8. Add --precision int8, or leave it out.")
    if keep_accuracy and (precision != "fp16" or not check):
        raise BadInputError("--keep-accuracy needs --precision fp16, and does not go with --no-check.")
    if triton is not None and not engine:
        raise BadInputError("--triton needs an engine. Leave out either it or --no-engine.")
    if tune and not (engine and check):
        raise BadInputError("--tune times checked engines. Leave out --no-engine and --no-check.")
    if tune and (obstacle := machine.why_cannot_run(chosen) or machine.why_cannot_build(chosen)):
        raise BadInputError(f"--tune must run engines, and {obstacle}. Leave it out, or choose with --form.")
    cache = check_settings(options, timing_cache)
    job = Conversion(
        find_source(model),
        options,
        shapes or {},
        gather_rewrites(rewrites, options.keep_ops),
        find_libraries(op_libraries),
        calibration,
    )
    folder, plugins, stage = (
        Path(output).expanduser().resolve(),
        find_libraries(plugin_libraries),
        Stages(progress),
    )
    files.check_writable(folder)

    with files.staging(folder) as scratch, logging_to(scratch / files.LOG):
        with stage("export", "Exporting to ONNX"):
            opened = job.open_model()
            sample = None if inputs is None else read_feeds(inputs, opened.summary.inputs)
            job.export(opened, scratch)
        with stage("rewrite", "Lowering Paddle's ops" + " and calibrating" * (calibration is not None)):
            report = job.rewrite(scratch, opened.summary.inputs, sample)
        if check:
            with stage("reference", "Running the original model"):
                job.run_reference(opened, scratch, report, sample)

        def keep_more(report: Report, on_engine: bool) -> Report:
            from ..comparison.keep_accuracy import keeping_accuracy

            with stage("search", "Looking for the nodes that FP16 does not suit"):
                return keeping_accuracy(
                    job, scratch, report, opened.summary.inputs, sample, plugins, on_engine
                )

        def build_and_check(place: Path, report: Report) -> None:
            if engine and (obstacle := machine.why_cannot_build(chosen, refittable)):
                report.no_engine = obstacle
            elif engine:
                with stage("build", f"Building the {chosen.name} engine"):
                    build_engine(place, report, plugins, cache)
            if check:
                with stage("check", "Comparing the outputs"):
                    check_folder(place, report, plugins)

        if keep_accuracy:
            report = keep_more(report, on_engine=False)
        build_and_check(scratch, report)
        engine_differs = report.check and report.check.backend == "tensorrt" and not report.check.agrees
        if keep_accuracy and engine_differs and (mended := keep_more(report, on_engine=True)) is not report:
            build_and_check(scratch, report := mended)
        if tune:
            rewrite = partial(Conversion.rewrite, inputs=opened.summary.inputs, sample=sample)
            report = keep_fastest(job, scratch, report, rewrite, build_and_check, plugins)
        report.seconds = stage.seconds
        files.publish(scratch, folder, report)
    require_agreement(report)
    if triton is not None:
        from ..triton import write_repository

        write_repository(report, Path(triton))
    return report
