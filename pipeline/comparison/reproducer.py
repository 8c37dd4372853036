"""The fewest nodes that show a fault, with their inputs and the right result."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from onnx import helper

from paddle2trt.plugins.targets import OPSET

from ..arrays import write_arrays
from ..errors import BadInputError
from ..onnx_files import IR_VERSION
from . import exchange
from .walk import Walker

_FILES = ("model.onnx", "inputs.npz", "expected.npz")
_POLYGRAPHY_FILES = ("inputs.json", "expected.json")


def check_free(folder: Path) -> None:
    """Its files have the names of a conversion's, which must not be lost."""
    found = {x.name for x in folder.iterdir()} if folder.is_dir() else set()
    if folder.is_file() or (found and not set(_POLYGRAPHY_FILES) <= found):
        raise BadInputError(f"{folder} holds other files. Name a new or empty folder with --reproducer.")


def write_reproducer(
    folder: Path,
    graph: Walker,
    feeds: Mapping[str, np.ndarray],
    tensor: str,
    right: Collection[str],
    expected: np.ndarray | None,
) -> Path:
    """The sub-model starts from the tensors that are known to be `right`. Gives its path."""
    nodes = graph.cone(tensor, right)
    made = {name for node in nodes for name in node.output}
    read = dict.fromkeys(name for node in nodes for name in node.input if name and name not in made)
    wanted = [name for name in read if name in graph.makers or name in feeds]
    inputs = {name: np.asarray(x) for name, x in graph.values(feeds, wanted)}
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    types = {x.name: x.type.tensor_type.elem_type for x in (*graph.graph.value_info, *graph.graph.output)}
    kind = types.get(tensor) or (0 if expected is None else helper.np_dtype_to_tensor_dtype(expected.dtype))
    shape = None if expected is None else [None] * expected.ndim
    result = (
        helper.make_tensor_value_info(tensor, kind, shape)
        if kind
        else helper.make_empty_tensor_value_info(tensor)
    )
    weights = [x for x in graph.graph.initializer if x.name in read]
    domains = sorted({"", *(node.domain for node in nodes)})
    model = helper.make_model(
        helper.make_graph(nodes, "reproducer", declared, [result], weights),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, 1 if domain else OPSET) for domain in domains],
    )
    outputs = {} if expected is None else {tensor: expected}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _FILES[0]).write_bytes(model.SerializeToString())
        write_arrays(folder / _FILES[1], inputs)
        write_arrays(folder / _FILES[2], outputs)
    except OSError as error:
        raise BadInputError(
            f"Cannot write {folder}: {error.strerror}. Name another with --reproducer."
        ) from None
    exchange.save_inputs(folder / _POLYGRAPHY_FILES[0], [inputs])
    exchange.save_outputs(folder / _POLYGRAPHY_FILES[1], "reference", [outputs])
    return folder / _FILES[0]
