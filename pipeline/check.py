"""The check stage: a folder's result against the outputs of Paddle that it keeps."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from paddle2trt.plugins.references import REFERENCES
from paddle2trt.plugins.targets import TARGETS

from . import agreement
from .arrays import read_arrays
from .errors import BadInputError, MismatchError
from .execution import execute, why_no_engine
from .folder import EXPECTED, INPUTS, MODEL
from .onnx_files import read_model
from .report import Check, OutputCheck, Report


def tolerance_for(report: Report) -> agreement.Tolerance:
    if report.quantized:
        return agreement.QUANTIZED
    return agreement.FP32 if report.options.precision == "fp32" else agreement.FP16


def check_folder(folder: Path, report: Report, plugins: Sequence[Path] = ()) -> None:
    """Sets the report's check and status."""
    if why_no_engine(folder, report) and (plugin := _unknown_plugin(folder)):
        report.check, report.no_check = None, f"the plugin {plugin} runs only in an engine, on a GPU"
        return
    feeds = read_arrays(folder / INPUTS)
    result = execute(folder, report, feeds, plugins=plugins)
    expected = list(read_arrays(folder / EXPECTED).values())
    outputs, remarks = agreement.compare_outputs(
        expected, result.outputs, tolerance_for(report), report.cut_offs
    )
    if result.backend == "tensorrt":
        outputs += _check_smallest_size(folder, report, feeds, plugins)
    if result.backend == "onnxruntime" and report.options.precision == "fp16":
        exactly = "exactly " * TARGETS[report.options.target].strongly_typed
        remarks.append(
            f"ONNX Runtime does not round {exactly}as an FP16 engine does. "
            "`paddle2trt build` on a GPU checks the engine."
        )
    report.check = Check(
        backend=result.backend, outputs=outputs, passed_limits=result.passed_limits, remarks=remarks
    )
    report.status, report.no_check = "ok" if report.check.agrees else "failed", None


def require_agreement(report: Report) -> None:
    if report.check and not report.check.agrees:
        problems = report.check.passed_limits + [
            f"{x.name}: {x.detail}" for x in report.check.outputs if not x.agrees
        ]
        lines = [f"The result differs from Paddle's. It is in {report.folder}, marked as failed.", *problems]
        raise MismatchError("\n  ".join(lines), report)


def _check_smallest_size(
    folder: Path, report: Report, feeds: Mapping[str, np.ndarray], plugins: Sequence[Path]
) -> list[OutputCheck]:
    """The engine against model.onnx on cropped inputs: TensorRT 8.5 gets some ops right at one size only."""
    crops = {
        x.name: feeds[x.name][tuple(map(slice, [None, *x.min[1:]][: len(x.min)]))] for x in report.inputs
    }
    if all(crops[name].shape == feeds[name].shape for name in crops):
        return []
    try:
        wanted = execute(folder, report, crops, "onnxruntime").outputs
    except BadInputError:  # a crop need not be a valid input
        return []
    found = execute(folder, report, crops, plugins=plugins).outputs
    checks, _ = agreement.compare_outputs(wanted, found, tolerance_for(report), report.cut_offs)
    return [x.model_copy(update={"name": f"{x.name} at the smallest size"}) for x in checks]


def _unknown_plugin(folder: Path) -> str | None:
    nodes = read_model(folder / MODEL).graph.node
    return next((node.op_type for node in nodes if node.domain and node.op_type not in REFERENCES), None)
