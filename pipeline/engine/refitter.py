"""New weights into a serialized engine. This runs in the TensorRT worker."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from onnx import numpy_helper

from ..errors import BadInputError
from ..onnx_files import read_model
from .library import load
from .runtime import LoadedEngine


def refit(path: Path, module: str, model: Path, changed: Collection[str]) -> None:
    """TensorRT fuses weights, and then wants all of a group, so it gets every one that it knows by name."""
    library = load(module)
    loaded = LoadedEngine(path.read_bytes(), path, module)
    refitter = library.trt.Refitter(loaded.engine, library.logger)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in read_model(model).graph.initializer}
    known = set(refitter.get_all_weights())
    if fixed := sorted(set(changed) - known):
        raise BadInputError(
            f"The engine has {fixed[0]} built in, and the new model changes it. Convert the model instead."
        )
    # The refitter keeps only pointers, so the arrays must live until it is done.
    arrays = {
        name: np.ascontiguousarray(weights[name])
        for name in known & weights.keys()
        if weights[name].dtype.kind == "f" or name in changed
    }
    accepted = all(
        refitter.set_named_weights(name, library.trt.Weights(array)) for name, array in arrays.items()
    )
    if not accepted or not refitter.refit_cuda_engine():
        missing = ", ".join(refitter.get_missing_weights()[:5])
        raise BadInputError(
            f"TensorRT cannot refit {path}. Convert the model instead.\n"
            f"  {missing}\n  {library.take_errors()}"
        )
    path.write_bytes(loaded.engine.serialize())
