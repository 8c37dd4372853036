"""Running a converted folder, and turning the graph's outputs back into Paddle's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from paddle2trt.plugins.targets import TARGETS

from .cpu import CpuRunner
from .engine import machine, stage
from .errors import BadInputError, LimitError
from .folder import ENGINE, MODEL
from .onnx_files import read_model
from .report import Backend, Report
from .shapes import check_in_range


@dataclass(frozen=True)
class Execution:
    backend: Backend
    outputs: list[np.ndarray]
    passed_limits: list[str]


def why_no_engine(folder: Path, report: Report) -> str | None:
    """Why the folder's engine cannot run here, or None if it can."""
    if not (folder / ENGINE).is_file():
        return f"{folder / ENGINE} is missing"
    return machine.why_cannot_run(TARGETS[report.options.target])


def execute(
    folder: Path,
    report: Report,
    feeds: Mapping[str, np.ndarray],
    backend: str = "auto",
    plugins: Sequence[Path] = (),
) -> Execution:
    check_in_range(feeds, report.inputs)
    obstacle = None if backend == "onnxruntime" else why_no_engine(folder, report)
    if backend == "tensorrt" and obstacle:
        raise BadInputError(
            f"Cannot run the engine: {obstacle}. Use --backend onnxruntime, or `paddle2trt build` on a GPU."
        )
    if on_gpu := backend != "onnxruntime" and not obstacle:
        raw = stage.run_engine(folder, report, feeds, plugins)
    else:
        model = read_model(folder / MODEL)
        types = {
            x.name: onnx.helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type)
            for x in model.graph.input
        }
        raw = CpuRunner(model.graph)(
            {name: array.astype(types[name], copy=False) for name, array in feeds.items()}
        )
    return Execution(
        "tensorrt" if on_gpu else "onnxruntime",
        [x.restore(raw) for x in report.outputs],
        passed_limits(report, raw),
    )


def passed_limits(report: Report, raw: Mapping[str, np.ndarray]) -> list[str]:
    return [
        limit.problem + (f". Convert again with a larger {limit.option}" if limit.option else "")
        for limit in report.limits
        if raw[limit.tensor].any()
    ]


def require_within_limits(passed: Sequence[str]) -> None:
    if passed:
        raise LimitError("\n  ".join(["These inputs pass a bound of the converted graph:", *passed]))
