"""build: the engine of a converted folder, on this machine's TensorRT."""

from collections.abc import Sequence
from pathlib import Path

from paddle2trt.plugins.targets import TARGETS

from .. import folder as files
from ..check import check_folder, require_agreement
from ..engine import machine
from ..engine.stage import build_engine, check_settings
from ..errors import BadInputError
from ..onnx_files import read_model
from ..progress import Progress, Stages
from ..report import Report, make_options
from ..source import find_libraries
from ..worker import logging_to


def build(
    folder: str | Path,
    *,
    tactic_sources: Sequence[str] | None = None,
    optimization_level: int | None = None,
    workspace_mib: int | None = None,
    timing_cache: str | Path | None = None,
    plugin_libraries: Sequence[str | Path] = (),
    check: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Build model.engine, and check it against the outputs of Paddle that the folder keeps."""
    report, stage = Report.load(folder), Stages(progress)
    home, target = report.folder, TARGETS[report.options.target]
    if obstacle := machine.why_cannot_build(target, report.options.refittable):
        raise BadInputError(
            f"Cannot build {home}: {obstacle}. Build it elsewhere, or convert with another --target."
        )
    given = {
        "tactic_sources": tactic_sources,
        "optimization_level": optimization_level,
        "workspace_mib": workspace_mib,
    }
    report.options = make_options(**dict(report.options) | {k: v for k, v in given.items() if v is not None})
    plugins, cache = find_libraries(plugin_libraries), check_settings(report.options, timing_cache)
    with files.staging(home) as scratch, logging_to(scratch / files.LOG):
        with stage("build", f"Building the {target.name} engine"):
            read_model(home / files.MODEL)
            files.copy_result(home, scratch)
            build_engine(scratch, report, plugins, cache)
        if check and report.reference and (home / files.EXPECTED).exists():
            with stage("check", "Comparing the outputs"):
                check_folder(scratch, report, plugins)
        elif report.check and report.check.backend == "tensorrt":
            report.check = None
        report.seconds |= stage.seconds
        files.publish(scratch, home, report)
    if check:
        require_agreement(report)
    return report
