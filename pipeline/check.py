"""The check stage: a folder's result against the outputs of Paddle that it keeps."""

from pathlib import Path
from typing import Literal

from . import agreement
from .arrays import read_arrays
from .errors import MismatchError
from .execution import execute
from .folder import EXPECTED, INPUTS
from .report import Check, Report


def check_folder(folder: Path, report: Report, inputs: Literal["given", "generated"]) -> None:
    """Sets the report's check and status."""
    result = execute(folder, report, read_arrays(folder / INPUTS))
    options = report.options
    tolerance = (
        agreement.QUANTIZED
        if report.quantized
        else agreement.FP32
        if options.precision == "fp32"
        else agreement.FP16
    )
    expected = list(read_arrays(folder / EXPECTED).values())
    outputs, remarks = agreement.compare_outputs(expected, result.outputs, tolerance, report.cut_offs)
    if result.backend == "onnxruntime" and options.precision == "fp16":
        remarks.append(
            "ONNX Runtime does not round as an FP16 engine does. `paddle2trt build` on a GPU checks the engine."
        )
    report.check = Check(
        backend=result.backend,
        inputs=inputs,
        outputs=outputs,
        passed_limits=result.passed_limits,
        remarks=remarks,
    )
    report.status = "ok" if report.check.agrees else "failed"


def require_agreement(report: Report) -> None:
    if report.check and not report.check.agrees:
        problems = report.check.passed_limits + [
            f"{x.name}: {x.detail}" for x in report.check.outputs if not x.agrees
        ]
        lines = [f"The result differs from Paddle's. It is in {report.folder}, marked as failed.", *problems]
        raise MismatchError("\n  ".join(lines), report)
