"""Building and running engines, seen from outside the worker that holds TensorRT."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from paddle2trt.plugins.targets import TARGETS

from ..errors import BadInputError, NotConvertibleError
from ..folder import ENGINE, MODEL
from ..onnx_files import read_model
from ..report import EngineInfo, Options, Report
from ..worker import Crash, Worker, worker_for
from . import machine
from .builder import Request


def check_settings(options: Options, timing_cache: str | Path | None) -> Path | None:
    """Refuse the settings that the target's builder lacks. Gives the timing cache's full path."""
    target = TARGETS[options.target]
    if options.optimization_level is not None and not target.optimization_levels:
        raise BadInputError(f"{target.name} has no optimization levels. Leave out --optimization-level.")
    if timing_cache is None:
        return None
    if not target.timing_cache_files:
        raise BadInputError(f"{target.name} cannot read a saved timing cache. Leave out --timing-cache.")
    file = Path(timing_cache).expanduser().resolve()
    if file.is_dir() or not os.access(file.parent, os.W_OK):
        raise BadInputError(
            f"Cannot write the timing cache {file}. Name a file in a folder that you can write."
        )
    return file


def build_engine(
    folder: Path, report: Report, plugins: Sequence[Path] = (), timing_cache: Path | None = None
) -> None:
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
        optimization_level=options.optimization_level,
        workspace_mib=options.workspace_mib,
        timing_cache=timing_cache,
    )
    try:
        _worker(report, plugins).call("engine.builder:build", request)
    except Crash as crash:
        raise NotConvertibleError(f"The {target.name} builder failed: {crash}") from None
    card = machine.gpu()
    report.engine = EngineInfo(
        tensorrt=machine.tensorrt_version(target.module) or "", gpu=card.name if card else None
    )
    report.no_engine = None


def run_engine(
    folder: Path, report: Report, feeds: Mapping[str, np.ndarray], plugins: Sequence[Path] = ()
) -> dict[str, np.ndarray]:
    return _call(report, plugins, "engine.runtime:run_once", folder / ENGINE, _module(report), dict(feeds))


def refit_engine(
    folder: Path, report: Report, changed: Collection[str], plugins: Sequence[Path] = ()
) -> None:
    """Give the folder's engine the weights of the folder's model.onnx."""
    _call(report, plugins, "engine.refitter:refit", folder / ENGINE, _module(report), folder / MODEL, changed)


def time_engines(
    folders: Sequence[tuple[Path, Mapping[str, np.ndarray]]],
    report: Report,
    modes: Sequence[tuple[bool, bool]],
    runs: int,
    plugins: Sequence[Path] = (),
) -> list[list[list[float]]]:
    """Milliseconds of each run, by folder and mode. All are for the target of `report`."""
    engines = [(folder / ENGINE, dict(feeds)) for folder, feeds in folders]
    return _call(report, plugins, "engine.timing:time_engines", _module(report), engines, modes, runs)


def profile_engine(
    folder: Path, report: Report, feeds: Mapping[str, np.ndarray], plugins: Sequence[Path] = ()
) -> dict[str, float]:
    return _call(
        report, plugins, "engine.timing:profile_layers", _module(report), folder / ENGINE, dict(feeds)
    )


def _call(report: Report, plugins: Sequence[Path], function: str, *args: Any) -> Any:
    try:
        return _worker(report, plugins).call(function, *args)
    except Crash as crash:
        raise BadInputError(f"TensorRT failed on the engine of {report.model}: {crash}") from None


def _module(report: Report) -> str:
    return TARGETS[report.options.target].module


def _worker(report: Report, plugins: Sequence[Path]) -> Worker:
    module = _module(report)
    worker = worker_for(module)
    for path in plugins:
        worker.call("engine.library:load_plugins", module, path)
    return worker
