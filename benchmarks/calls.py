"""One call from Python, with its copies: Polygraphy's TrtRunner against Engine, on the same engine."""

import statistics
import time
from pathlib import Path

from paddle2trt import pipeline
from paddle2trt.pipeline import folder as files
from paddle2trt.pipeline.arrays import read_arrays
from paddle2trt.pipeline.engine.runtime import LoadedEngine
from paddle2trt.plugins.targets import TARGETS

_TURN = 20


def time_calls(folder: Path, runs: int) -> list[float]:
    """The median milliseconds of each, by the wall clock. They take turns, and the first turn warms up."""
    from polygraphy.backend.trt import TrtRunner

    engine, feeds, path = pipeline.Engine(folder), read_arrays(folder / files.INPUTS), folder / files.ENGINE
    loaded = LoadedEngine(path.read_bytes(), path, TARGETS[engine.report.options.target].module)
    with TrtRunner(loaded.context) as runner:
        calls = [lambda: runner.infer(feeds, check_inputs=False), lambda: engine(feeds)]
        times: list[list[float]] = [[] for _ in calls]
        for _ in range(-_TURN, runs, _TURN):
            for call, listed in zip(calls, times):
                for _ in range(_TURN):
                    began = time.perf_counter()
                    call()
                    listed.append(1000 * (time.perf_counter() - began))
    return [statistics.median(listed[_TURN:]) for listed in times]
