"""Running an engine on the GPU."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from polygraphy import cuda

from ..arrays import cast
from ..errors import BadInputError
from .library import load


class LoadedEngine:
    def __init__(self, path: Path, module: str) -> None:
        self._library = library = load(module)
        library.take_errors()
        self._runtime = library.trt.Runtime(library.logger)
        self.engine = self._runtime.deserialize_cuda_engine(path.read_bytes())
        self.context = self.engine and self.engine.create_execution_context()
        if not self.context:
            raise BadInputError(
                f"{path} does not load. An engine needs the TensorRT release and the kind of GPU that built it: "
                f"run `paddle2trt build` here.\n  {library.take_errors()}"
            )
        self.stream = cuda.Stream()
        self.buffers: dict[str, Any] = {}

    def __call__(self, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        outputs = self.bind(feeds)
        self.launch()
        self.stream.synchronize()
        for name, array in outputs.items():
            if array.size:
                self.buffers[name].copy_to(array)
        return outputs

    def bind(self, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Copy the inputs to the GPU. Gives an unfilled array for each output."""
        trt, engine = self._library.trt, self.engine
        names = [engine.get_tensor_name(n) for n in range(engine.num_io_tensors)]
        types = {name: np.dtype(trt.nptype(engine.get_tensor_dtype(name))) for name in names}
        inputs = {
            name: cast(feeds[name], types[name], f"The input {name}") for name in names if name in feeds
        }
        for name, array in inputs.items():
            self._require(self.context.set_input_shape(name, array.shape))
        shapes = {name: self.context.get_tensor_shape(name) for name in names if name not in inputs}
        self._require(not self._library.errors and all(shape.__len__() >= 0 for shape in shapes.values()))
        outputs = {name: np.empty(tuple(shape), types[name]) for name, shape in shapes.items()}
        for name, array in (inputs | outputs).items():
            # TensorRT wants an address for an empty tensor too.
            buffer = self.buffers[name] = cuda.DeviceArray(array.shape if array.size else (1,), array.dtype)
            if name in inputs and array.size:
                buffer.copy_from(np.array(array, order="C"))
            self.context.set_tensor_address(name, buffer.ptr)
        return outputs

    def launch(self) -> None:
        self._require(self.context.execute_async_v3(self.stream.ptr))

    def _require(self, succeeded: bool) -> None:
        if not succeeded:
            raise BadInputError(f"The engine cannot run on these inputs:\n  {self._library.take_errors()}")


def run_once(path: Path, module: str, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return LoadedEngine(path, module)(feeds)
