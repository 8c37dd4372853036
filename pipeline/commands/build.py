"""build: the engine of a converted folder, on this machine's TensorRT."""

from collections.abc import Sequence
from pathlib import Path

from paddle2trt.plugins.targets import TARGETS

from .. import folder as files
from ..check import check_folder, require_agreement
from ..engine import machine
from ..engine.stage import build_engine
from ..errors import BadInputError
from ..onnx_files import read_model
from ..progress import Progress, Stages
from ..report import Report
from ..source import find_libraries
from ..worker import logging_to


def build(
    folder: str | Path,
    *,
    tactic_sources: Sequence[str] | None = None,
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
    if tactic_sources is not None:
        report.options = report.options.model_copy(update={"tactic_sources": list(tactic_sources)})
    plugins = find_libraries(plugin_libraries)
    with files.staging(home) as scratch, logging_to(scratch / files.LOG):
        with stage("build", f"Building the {target.name} engine"):
            read_model(home / files.MODEL)
            files.copy_result(home, scratch)
            build_engine(scratch, report, plugins)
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
