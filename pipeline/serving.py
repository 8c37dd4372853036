"""Serving a converted folder from Python."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from paddle2trt.plugins.targets import TARGETS

from .engine import cuda, library
from .engine.device_arrays import DeviceArray, as_device_array
from .engine.runtime import Binding, LoadedEngine
from .errors import BadInputError
from .execution import passed_limits, require_within_limits, why_no_engine
from .folder import ENGINE
from .report import Report
from .shapes import check_in_range
from .source import find_libraries


class Engine:
    """`Engine(folder)(inputs)` gives Paddle's outputs, in its order and shapes.

    The first `cuda_graphs` input shapes each get buffers, a CUDA graph and their own copy of the engine,
    since a recorded context must not change. Any further shapes share one more copy, with no graph.
    Threads may share an Engine, and take turns.
    """

    def __init__(
        self, folder: str | Path, *, cuda_graphs: int = 8, plugin_libraries: Sequence[str | Path] = ()
    ) -> None:
        self.report = report = Report.load(folder)
        if obstacle := why_no_engine(report.folder, report):
            raise BadInputError(
                f"Cannot run the engine: {obstacle}. Run `paddle2trt build` on a machine with a GPU."
            )
        self._module, self._path = TARGETS[report.options.target].module, report.folder / ENGINE
        for path in find_libraries(plugin_libraries):
            library.load_plugins(self._module, path)
        self._plan, self._most_graphs, self._lock = self._path.read_bytes(), cuda_graphs, threading.Lock()
        self._context, self._stream = cuda.current_context(), cuda.Stream()
        self._spare: LoadedEngine | None = self._load()
        self._recorded: dict[tuple[Any, ...], Binding] = {}
        self._plain: dict[tuple[Any, ...], Binding] = {}

    def __call__(self, inputs: Mapping[str, Any]) -> list[np.ndarray]:
        """Takes NumPy arrays, or GPU arrays (DLPack or `__cuda_array_interface__`), which are not copied."""
        with self._lock:
            cuda.call("cuCtxSetCurrent", self._context)
            feeds = {x.name: self._read(x.name, inputs) for x in self.report.inputs}
            key = tuple(array.shape for array in feeds.values())
            binding = self._recorded.get(key) or self._plain.get(key) or self._bind(key, feeds)
            raw = binding(feeds, record=key in self._recorded)
            require_within_limits(passed_limits(self.report, raw))
            return [output.restore(raw) for output in self.report.outputs]

    @property
    def recorded_shapes(self) -> list[tuple[tuple[int, ...], ...]]:
        """The input shapes that now replay a CUDA graph."""
        return [key for key, binding in self._recorded.items() if binding.replays]

    def _read(self, name: str, inputs: Mapping[str, Any]) -> np.ndarray | DeviceArray:
        if name not in inputs:
            raise BadInputError(
                f"No input is called {name}. The model takes {', '.join(x.name for x in self.report.inputs)}."
            )
        return as_device_array(name, inputs[name], self._stream) or np.asarray(inputs[name])

    def _bind(self, key: tuple[Any, ...], feeds: Mapping[str, Any]) -> Binding:
        check_in_range(feeds, self.report.inputs)
        self._plain.clear()
        self._spare = self._spare or self._load()
        binding = Binding(self._spare, feeds, self._stream)
        if len(self._recorded) < self._most_graphs:
            self._recorded[key], self._spare = binding, None
        else:
            self._plain[key] = binding
        return binding

    def _load(self) -> LoadedEngine:
        return LoadedEngine(self._plan, self._path, self._module)
