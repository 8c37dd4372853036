"""One walk over a graph, in order, that builds its rewritten copy. The source graph is never changed.

When a node's turn comes, everything before it is already lowered, so its rewrite sees true shapes.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx_graphsurgeon as gs

from .builder import Builder
from .dims import Dim, ShapeError
from .value import Op, Type, Value


def declare_inputs(b: Builder, graph: gs.Graph, shapes: Mapping[str, Sequence[Dim | None]]) -> list[Value]:
    """The graph's inputs, with these shapes where given. TensorRT has no float64."""
    return [
        b.input(
            x.name,
            np.float32 if x.dtype == np.float64 else x.dtype,
            shapes.get(x.name, _declared(x).shape or ()),
        )
        for x in graph.inputs
    ]


def sweep(b: Builder, graph: gs.Graph, inputs: Sequence[Value]) -> list[Value]:
    """Add the graph's nodes to the builder, reading these inputs. Gives the graph's outputs."""
    readers = Counter(x.name for node in graph.nodes if node.op != "Shape" for x in node.inputs)
    readers.update(x.name for x in graph.outputs)
    values = {x.name: value for x, value in zip(graph.inputs, inputs)}

    def read(x: gs.Tensor) -> Value:
        if x.name not in values:
            values[x.name] = b.constant(x.values, weight=x.name if is_weight(x) else None)
        return values[x.name]

    with b.in_block():
        for node in graph.nodes:
            b.origin = node.name.split("/")[0]
            results = _add(b, node, [None if x.is_empty() else read(x) for x in node.inputs])
            for old, value in zip(node.outputs, results):
                values[old.name] = value
                b.waiting[value] += readers[old.name]
    return [read(x) for x in graph.outputs]


def _add(b: Builder, node: gs.Node, inputs: list[Any]) -> list[Value]:
    """A result that is new takes the name of the tensor that it replaces, so that stages can be compared."""
    op = Op(op_type(node), inputs, attributes(node), [_declared(x) for x in node.outputs])
    for x in inputs:
        b.waiting[x] -= node.op != "Shape"
    first_new = len(b.emitted)
    try:
        results = [b.constant(op.attrs["value"])] if op.type == "Constant" else b.emit(op, len(op.results))
    except ShapeError as error:
        raise ShapeError(f"{b.origin}: {error}") from None
    new = {value for *_, made in b.emitted[first_new:] for value in made}
    for old, value in zip(node.outputs, results):
        if value in new and not old.is_empty():
            new.remove(value)
            value.tensor.name = b.unique(old.name)
    return results


def op_type(node: gs.Node) -> str:
    return f"{node.domain}::{node.op}" if node.domain else node.op


def attributes(node: gs.Node) -> dict[str, Any]:
    return {k: v.values if isinstance(v, gs.Constant) else v for k, v in node.attrs.items()}


def is_weight(x: gs.Constant) -> bool:
    """Float initializers are weights, but for those that an earlier sweep made from no weight."""
    return x.values.dtype.kind == "f" and x.name.partition("~")[0] != "constant"


def _declared(x: gs.Tensor) -> Type:
    dtype = None if x.dtype is None else np.dtype(np.float32 if x.dtype == np.float64 else x.dtype)
    if x.shape is None:
        return Type(dtype, None)
    return Type(dtype, tuple(dim if isinstance(dim, int) and dim > 0 else None for dim in x.shape))
