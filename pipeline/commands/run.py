"""run: Paddle's outputs, from a converted folder."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ..arrays import Arrays, label_of, numbered, read_feeds, write_arrays
from ..errors import BadInputError
from ..execution import execute, require_within_limits
from ..report import Backend, Report
from ..shapes import check_in_range
from ..source import find_libraries


@dataclass(frozen=True)
class RunResult:
    backend: Backend
    outputs: list[np.ndarray]
    """In Paddle's fetch order and shapes."""


def run(
    folder: str | Path,
    inputs: Arrays,
    outputs: str | Path | None = None,
    *,
    backend: Literal["auto", "tensorrt", "onnxruntime"] = "auto",
    plugin_libraries: Sequence[str | Path] = (),
) -> RunResult:
    """Run the engine, or else model.onnx. If `outputs` names a file, the results go there as out0, out1, …"""
    if backend not in ("auto", "tensorrt", "onnxruntime"):
        raise BadInputError(f"There is no backend {backend}. Choose from auto, tensorrt, onnxruntime.")
    report = Report.load(folder)
    check_in_range(feeds := read_feeds(inputs, report.inputs), report.inputs, label_of(inputs))
    result = execute(report.folder, report, feeds, backend, find_libraries(plugin_libraries))
    require_within_limits(result.passed_limits)
    if outputs is not None:
        _save(Path(outputs).expanduser(), result.outputs)
    return RunResult(result.backend, result.outputs)


def _save(path: Path, outputs: list[np.ndarray]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
            write_arrays(Path(scratch, "outputs"), numbered(outputs))
            Path(scratch, "outputs").replace(path)
    except OSError as error:
        raise BadInputError(
            f"Cannot write {path}: {error.strerror}. Name another file with --outputs."
        ) from None
