"""Steps along a graph, for describing a subgraph. A step that finds nothing raises NoMatch."""

from collections.abc import Callable, Sequence
from typing import Any

import onnx_graphsurgeon as gs

_TRANSPARENT = ("Cast", "Identity")


class NoMatch(Exception):
    """The graph differs from the description here."""


def maker(x: gs.Tensor, op: str) -> gs.Node:
    while x.inputs and x.inputs[0].op != op and x.inputs[0].op in _TRANSPARENT:
        x = x.inputs[0].inputs[0]
    if not x.inputs or x.inputs[0].op != op:
        raise NoMatch(f"{x.name} does not come from {op}")
    return x.inputs[0]


def reader(x: gs.Tensor, *ops: str) -> gs.Node:
    """The end of a chain of readers, of these types."""
    for node in x.outputs:
        try:
            if node.op == ops[0]:
                return reader(node.outputs[0], *ops[1:]) if ops[1:] else node
        except NoMatch:
            continue
    raise NoMatch(f"{x.name} is not read by {' and '.join(ops)}")


def numbers(x: gs.Tensor) -> list[Any]:
    if not isinstance(x, gs.Constant):
        raise NoMatch(f"{x.name} is not constant")
    return x.values.ravel().tolist()


def optional(step: Callable[..., Any], *args: Any) -> Any:
    try:
        return step(*args)
    except NoMatch:
        return None


def replace(
    graph: gs.Graph, op: str, inputs: Sequence[gs.Tensor], results: Sequence[gs.Tensor], **attrs: Any
) -> None:
    """Let a Paddle op make these results."""
    for result in results:
        result.inputs.clear()
    name = f"{op}.{sum(node.op == op for node in graph.nodes)}"
    graph.nodes.append(gs.Node(op, name, attrs, list(inputs), list(results), domain="paddle"))
