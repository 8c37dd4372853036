"""Running a converted folder, and turning the graph's outputs back into Paddle's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from paddle2trt.plugins.targets import TARGETS

from .arrays import cast
from .cpu import CpuRunner
from .engine import machine, stage
from .errors import BadInputError, LimitError
from .folder import ENGINE, MODEL
from .onnx_files import read_model
from .report import FILE as REPORT
from .report import Backend, Report
from .shapes import check_in_range
from .user_files import require_contents


@dataclass(frozen=True)
class Execution:
    backend: Backend
    outputs: list[np.ndarray]
    passed_limits: list[str]


def why_no_engine(folder: Path, report: Report) -> str | None:
    """Why the folder's engine cannot run here, or None if it can."""
    if not (folder / ENGINE).is_file():
        return f"{folder / ENGINE} is missing"
    obstacle = machine.why_cannot_run(TARGETS[report.options.target])
    if obstacle and report.engine and report.engine.gpu:
        return f"{folder / ENGINE} was built on the {report.engine.gpu}, and {obstacle}"
    return obstacle


def execute(
    folder: Path,
    report: Report,
    feeds: Mapping[str, np.ndarray],
    backend: str = "auto",
    plugins: Sequence[Path] = (),
) -> Execution:
    check_in_range(feeds, report.inputs)
    on_gpu = backend == "tensorrt" or (backend == "auto" and not why_no_engine(folder, report))
    if on_gpu:
        _require_engine(folder, report)
        raw = stage.run_engine(folder, report, feeds, plugins)
    else:
        raw = _run_graph(folder / MODEL, report, feeds)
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


def _require_engine(folder: Path, report: Report) -> None:
    """Whether another kind of GPU will do is for TensorRT to say: its name does not tell."""
    if report.engine and (folder / ENGINE).is_file():
        require_contents(folder / ENGINE)
        built, here = report.engine.tensorrt, machine.tensorrt_version(TARGETS[report.options.target].module)
        if here and here.split(".")[:3] != built.split(".")[:3]:
            raise BadInputError(
                f"{folder / ENGINE} was built by TensorRT {built}, and this machine has {here}. "
                "Run `paddle2trt build` here, or use --backend onnxruntime."
            )
    if obstacle := why_no_engine(folder, report):
        raise BadInputError(
            f"Cannot run the engine: {obstacle}. Use --backend onnxruntime, or `paddle2trt build` on a GPU."
        )


def _run_graph(path: Path, report: Report, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    graph = read_model(path).graph
    read = {name for x in report.outputs for name in (x.tensor, x.counts, x.sizes) if name}
    read |= {limit.tensor for limit in report.limits}
    if {x.name for x in graph.input} != {x.name for x in report.inputs} or read - {
        x.name for x in graph.output
    }:
        raise BadInputError(f"{path} does not belong to the {REPORT} beside it. Convert the model again.")
    types = {x.name: onnx.helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type) for x in graph.input}
    return CpuRunner(graph)({name: cast(x, types[name], f"The input {name}") for name, x in feeds.items()})
