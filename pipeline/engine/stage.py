"""Building and running engines, seen from outside the worker that holds TensorRT."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

from paddle2trt.plugins.targets import TARGETS, Target

from ..errors import BadInputError, NotConvertibleError
from ..folder import ENGINE, MODEL
from ..report import EngineInfo, Report
from ..worker import Crash, worker_for
from . import machine
from .builder import Request


def build_engine(folder: Path, report: Report, graph: onnx.GraphProto) -> None:
    """Write the folder's engine, and note it in the report. `graph` is the folder's model.onnx."""
    options, pinned = report.options, set(report.fp32_nodes)
    target = TARGETS[options.target]
    request = Request(
        target,
        folder / MODEL,
        folder / ENGINE,
        profile={x.name: (x.min, x.opt, x.max) for x in report.inputs},
        fp16=options.precision == "fp16",
        int8=report.quantized,
        fp32_tensors={name for node in graph.node if node.name in pinned for name in node.output},
        all_tensors={name for node in graph.node for name in node.output},
        tactic_sources=options.tactic_sources,
    )
    try:
        worker_for(target.module).call("engine.builder:build", request)
    except Crash as crash:
        raise NotConvertibleError(f"The {target.name} builder failed: {crash}") from None
    card = machine.gpu()
    report.engine = EngineInfo(tensorrt=machine.tensorrt_version(target.module) or "", gpu=card and card.name)


def run_engine(path: Path, target: Target, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    try:
        return worker_for(target.module).call("engine.runtime:run_once", path, target.module, dict(feeds))
    except Crash as crash:
        raise BadInputError(f"TensorRT failed to run {path}: {crash}") from None
