"""From a tensor to the node, the rewrite and the Paddle op behind it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from paddle2trt.rewrites.core.rewrite import Event
from paddle2trt.rewrites.ops.signature import GROUPING

from .tracing import plain
from .walk import Walker, origin


def blame(
    graph: Walker, tensor: str, exported: Walker, events: Sequence[Event], twin: str = ""
) -> dict[str, Any]:
    """The fields of a Culprit. `twin` is the tensor's name in the reference."""
    node = graph.makers[tensor]
    ops = {origin(x) for x in exported.nodes}
    # A node that was added by hand may have any name, and one in a loop has that of an op in its body.
    named = [origin(node), *(re.split("[:/]", name)[0] for name in (twin, tensor))]
    op = next((name for name in named if name and name in ops), named[0] or named[-1])
    own = [x for x in exported.nodes if origin(x) == op]
    same = [x for x in exported.nodes if plain(tensor) in x.output]
    parts = node.name.split("/")
    applied = {event.rewrite for event in events}
    made_by_rewrite = len(parts) == 3 and graph is not exported and parts[1] in applied
    return {
        "tensor": tensor,
        "node": node.name,
        "rewrite": parts[1] if made_by_rewrite else None,
        "op": op,
        "op_type": op.rpartition(".")[0] if re.fullmatch(r"\w+\.\d+", op) else (own or [node])[-1].op_type,
        "op_output": own[-1].output[0] if own else None,
        "attributes": {k: v for x in own if x.op_type != "Constant" for k, v in attributes(x).items()},
        "merged_ops": _merged(graph, exported, [*own[:1], *same], op) if made_by_rewrite else [],
    }


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {
        a.name: _as_json(helper.get_attribute_value(a))
        for a in node.attribute
        if a.type != a.GRAPH and a.name not in GROUPING
    }


def edits(graph: Walker, pristine: Walker, tensor: str) -> list[str]:
    """How the node that writes a tensor differs from its namesake."""
    node, old = graph.makers[tensor], pristine.makers.get(tensor)
    if old is None or old.name != node.name:
        return []
    found = [f"it is {node.op_type}, and should be {old.op_type}"] * (node.op_type != old.op_type)
    now, before = attributes(node), attributes(old)
    found += [
        f"{name} is {now.get(name, 'unset')}, and should be {before.get(name, 'unset')}"
        for name in sorted({*now, *before})
        if now.get(name) != before.get(name)
    ]
    for n, (name, old_name) in enumerate(zip(node.input, old.input)):
        x, y = graph.weights.get(name), pristine.weights.get(old_name)
        if x is None or y is None:
            found += [f"input {n} is {name}, and should be {old_name}"] * (name != old_name)
        elif not np.array_equal(x, y):
            small = max(x.size, y.size) <= 8
            found.append(
                f"{name} is {x.tolist()}, and should be {y.tolist()}" if small else f"{name} has other values"
            )
    return found


def _merged(graph: Walker, exported: Walker, own: list[onnx.NodeProto], op: str) -> list[str]:
    alive = {plain(name) for name in graph.makers}
    for node in exported.nodes:
        alive.update(node.output if node.op_type == "Identity" and node.input[0] in alive else ())
    varying = exported.varying()
    nodes = [node for x in own for node in exported.cone(x.output[0], alive)]
    has_nodes = {origin(node) for node in graph.nodes} | {op}
    return list(
        dict.fromkeys(origin(x) for x in nodes if x.output[0] in varying and origin(x) not in has_nodes)
    )


def _as_json(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        array = numpy_helper.to_array(value)
        return array.tolist() if array.size <= 16 else f"{array.dtype}{list(array.shape)}"
    if isinstance(value, list):
        return [*map(_as_json, value)]
    if isinstance(value, float):
        return float(str(np.float32(value)))
    return value.decode(errors="replace") if isinstance(value, bytes) else value
