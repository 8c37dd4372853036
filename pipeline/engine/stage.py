"""Building and running engines, seen from outside the worker that holds TensorRT."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from paddle2trt.plugins.targets import TARGETS

from ..errors import BadInputError, NotConvertibleError
from ..folder import ENGINE, MODEL
from ..onnx_files import read_model
from ..report import EngineInfo, Report
from ..worker import Crash, Worker, worker_for
from . import machine
from .builder import Request


def build_engine(folder: Path, report: Report, plugins: Sequence[Path] = ()) -> None:
    """Write the folder's engine, and note it in the report."""
    options, pinned, graph = report.options, set(report.fp32_nodes), read_model(folder / MODEL).graph
    target = TARGETS[options.target]
    request = Request(
        target,
        folder / MODEL,
        folder / ENGINE,
        profile={x.name: (x.min, x.opt, x.max) for x in report.inputs},
        fp16=options.precision != "fp32",
        int8=report.quantized,
        fp32_tensors={name for node in graph.node if node.name in pinned for name in node.output},
        all_tensors={name for node in graph.node for name in node.output},
        refittable=options.refittable,
        tactic_sources=options.tactic_sources,
    )
    try:
        _worker(report, plugins).call("engine.builder:build", request)
    except Crash as crash:
        raise NotConvertibleError(f"The {target.name} builder failed: {crash}") from None
    card = machine.gpu()
    report.engine = EngineInfo(tensorrt=machine.tensorrt_version(target.module) or "", gpu=card and card.name)
    report.no_engine = None


def run_engine(
    folder: Path, report: Report, feeds: Mapping[str, np.ndarray], plugins: Sequence[Path] = ()
) -> dict[str, np.ndarray]:
    return _on_engine("engine.runtime:run_once", folder, report, plugins, dict(feeds))


def refit_engine(
    folder: Path, report: Report, changed: Collection[str], plugins: Sequence[Path] = ()
) -> None:
    """Give the folder's engine the weights of the folder's model.onnx."""
    _on_engine("engine.refitter:refit", folder, report, plugins, folder / MODEL, changed)


def _on_engine(function: str, folder: Path, report: Report, plugins: Sequence[Path], *args: Any) -> Any:
    module = TARGETS[report.options.target].module
    try:
        return _worker(report, plugins).call(function, folder / ENGINE, module, *args)
    except Crash as crash:
        raise BadInputError(f"TensorRT failed on {folder / ENGINE}: {crash}") from None


def _worker(report: Report, plugins: Sequence[Path]) -> Worker:
    module = TARGETS[report.options.target].module
    worker = worker_for(module)
    for path in plugins:
        worker.call("engine.library:load_plugins", module, path)
    return worker
