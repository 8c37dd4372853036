"""Timing engines with CUDA events. This runs in the TensorRT worker."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from . import cuda
from .runtime import Binding, bind

_WARM_UP, _TURN, _PROFILED_RUNS = 20, 20, 20
Mode = tuple[bool, bool]
"""Whether the copies to and from the GPU count, and whether a CUDA graph launches the work."""


def time_engines(
    module: str, engines: Sequence[tuple[Path, Mapping[str, np.ndarray]]], modes: Sequence[Mode], runs: int
) -> list[list[list[float]]]:
    """Milliseconds of each run, by engine and mode. They take turns, so clock drift hits all alike."""
    timers = [[_timer(bind(path, module, feeds), feeds, *mode) for mode in modes] for path, feeds in engines]
    times: list[list[list[float]]] = [[[] for _ in modes] for _ in engines]
    for done in range(-_WARM_UP, runs, _TURN):
        for own_timers, own_times in zip(timers, times):
            for timer, listed in zip(own_timers, own_times):
                turn = [timer() for _ in range(min(_TURN, runs - done))]
                listed += turn if done >= 0 else []
    return times


def profile_layers(module: str, path: Path, feeds: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Each layer's median milliseconds. Profiling waits after every layer, so the sum exceeds the latency."""
    binding, times = bind(path, module, feeds), defaultdict[str, list[float]](list)

    class Profiler(binding.loaded.library.trt.IProfiler):  # type: ignore[name-defined]
        def report_layer_time(self, name: str, milliseconds: float) -> None:
            times[name].append(milliseconds)

    binding(feeds)
    profiler = Profiler()
    binding.loaded.context.profiler = profiler
    for _ in range(_PROFILED_RUNS):
        binding(feeds)
    return {name: float(np.median(each)) for name, each in times.items()}


def _timer(
    binding: Binding, feeds: Mapping[str, np.ndarray], copies: bool, graph: bool
) -> Callable[[], float]:
    binding(feeds)
    enqueue = binding.enqueue_with_copies if copies else binding.enqueue
    launch = cuda.Graph(binding.stream, enqueue).launch if graph else enqueue
    stopwatch = cuda.Stopwatch(binding.stream)
    # A graph points into the binding's memory, and the default keeps that alive.
    return lambda _=binding: stopwatch.milliseconds(launch)  # type: ignore[misc]
