"""An engine on the GPU, with the buffers for one set of input shapes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import cast
from ..errors import BadInputError
from . import cuda
from .device_arrays import DeviceArray
from .library import load

Feeds = Mapping[str, np.ndarray | DeviceArray]


class LoadedEngine:
    def __init__(self, plan: bytes, path: Path, module: str) -> None:
        self.library = library = load(module)
        cuda.current_context()
        library.take_errors()
        self._runtime = library.trt.Runtime(library.logger)
        self.engine = engine = self._runtime.deserialize_cuda_engine(plan)
        self.context: Any = None if engine is None else engine.create_execution_context()
        if self.context is None:
            raise BadInputError(
                f"{path} does not load. "
                "An engine needs the TensorRT release and the kind of GPU that built it: "
                f"run `paddle2trt build` here.\n  {library.take_errors()}"
            )
        names = [engine.get_tensor_name(n) for n in range(engine.num_io_tensors)]
        self.types = {name: _numpy_type(engine.get_tensor_dtype(name).name) for name in names}

    def require(self, succeeded: Any) -> None:
        if not succeeded:
            raise BadInputError(f"The engine cannot run on these inputs:\n  {self.library.take_errors()}")


class Binding:
    """It holds the engine's context at these shapes, so an engine serves one Binding at a time."""

    def __init__(self, loaded: LoadedEngine, feeds: Feeds, stream: cuda.Stream) -> None:
        self.loaded, self.stream = loaded, stream
        self.inputs = [name for name in loaded.types if name in feeds]
        loaded.library.take_errors()
        for name in self.inputs:
            loaded.require(loaded.context.set_input_shape(name, feeds[name].shape))
        shapes = {name: loaded.context.get_tensor_shape(name) for name in loaded.types}
        loaded.require(not loaded.library.errors and all(shape.__len__() >= 0 for shape in shapes.values()))
        self._buffers = {
            name: cuda.Buffer(tuple(shape), loaded.types[name]) for name, shape in shapes.items()
        }
        self._outputs = {name: buffer for name, buffer in self._buffers.items() if name not in self.inputs}
        self._addresses: dict[str, int] = {}
        self._graph: cuda.Graph | None = None

    def __call__(self, feeds: Feeds, record: bool = False) -> dict[str, np.ndarray]:
        """The raw outputs, which the next call overwrites.

        With `record`, a second call on the same memory records a CUDA graph, and later ones replay it.
        """
        if self.feed(feeds):
            self._graph = None
        elif record and self._graph is None:
            self._graph = cuda.Graph(self.stream, self.enqueue_with_copies)
        if self._graph is None:
            self.enqueue_with_copies()
        else:
            self._graph.launch()
        self.stream.wait()
        return {name: buffer.array for name, buffer in self._outputs.items()}

    @property
    def replays(self) -> bool:
        return self._graph is not None

    def feed(self, feeds: Feeds) -> bool:
        """Stage the inputs. Says whether the engine must read other memory than before."""
        addresses = {name: buffer.address for name, buffer in self._buffers.items()}
        for name in self.inputs:
            array, dtype = feeds[name], self.loaded.types[name]
            if not isinstance(array, DeviceArray):
                np.copyto(self._buffers[name].array, cast(array, dtype, f"The input {name}"))
            elif array.dtype == dtype:
                addresses[name] = array.address
            else:
                raise BadInputError(
                    f"The input {name} is {array.dtype} on the GPU, and the engine takes {dtype}. "
                    "Cast it first."
                )
        if moved := addresses != self._addresses:
            for name, address in addresses.items():
                self.loaded.require(self.loaded.context.set_tensor_address(name, address))
            self._addresses = addresses
        return moved

    def enqueue(self) -> None:
        self.loaded.require(self.loaded.context.execute_async_v3(self.stream.address))

    def enqueue_with_copies(self) -> None:
        for name in self.inputs:
            if self._addresses[name] == self._buffers[name].address:
                self._buffers[name].upload(self.stream)
        self.enqueue()
        for buffer in self._outputs.values():
            buffer.download(self.stream)


def _numpy_type(name: str) -> np.dtype:
    """TensorRT 8.5's own `nptype` fails with NumPy 1.24 to 1.26."""
    return np.dtype({"FLOAT": "float32", "HALF": "float16"}.get(name, name.lower()))


def bind(path: Path, module: str, feeds: Feeds) -> Binding:
    loaded = LoadedEngine(path.read_bytes(), path, module)
    return Binding(loaded, feeds, cuda.Stream())


def run_once(path: Path, module: str, feeds: Feeds) -> dict[str, np.ndarray]:
    binding = bind(path, module, feeds)
    return {name: array.copy() for name, array in binding(feeds).items()}
