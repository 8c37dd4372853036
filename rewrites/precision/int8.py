"""INT8 for a float model, on a finished graph.

x ─ Conv(W)    →    x ─ Q ─ DQ ─ Conv(W ─ Q ─ DQ)

An activation gets one scale, from calibration; a weight gets one for each output channel, from its own range.
"""

from collections.abc import Collection, Mapping

import numpy as np
import onnx_graphsurgeon as gs

from paddle2trt.plugins.targets import Target

_OUTPUT_CHANNEL_AXIS = {"Conv": 0, "ConvTranspose": 1, "MatMul": 1}
_SMALLEST_RANGE = 1e-12


def quantizable(graph: gs.Graph, pinned: Collection[str], target: Target) -> list[gs.Node]:
    return [
        node
        for node in graph.nodes
        if node.op in _OUTPUT_CHANNEL_AXIS
        and node.name not in pinned
        and isinstance(node.inputs[0], gs.Variable)
        and isinstance(weight := node.inputs[1], gs.Constant)
        and weight.values.dtype == np.float32
        and (node.op != "MatMul" or weight.values.ndim == 2)
        and (node.op != "ConvTranspose" or node.attrs.get("group", 1) == 1)
        and (target.int8_everywhere or node.attrs.get("group", 1) == 1)
    ]


def insert_qdq(graph: gs.Graph, nodes: list[gs.Node], ranges: Mapping[str, float]) -> None:
    """`ranges` holds the largest magnitude of each node's first input."""
    done: dict[tuple[str, int | None], gs.Tensor] = {}

    def through_int8(x: gs.Tensor, largest: np.ndarray, axis: int | None = None) -> gs.Tensor:
        if (x.name, axis) not in done:
            name = f"{x.name}/int8" + f"_{axis}" * bool(axis)
            scale = gs.Constant(
                f"{name}/scale", np.array(np.maximum(largest, _SMALLEST_RANGE) / 127, np.float32)
            )
            zero = gs.Constant(f"{name}/zero", np.zeros(largest.shape, np.int8))
            steps, result = (
                gs.Variable(name, np.int8, x.shape),
                gs.Variable(f"{name}/fp32", np.float32, x.shape),
            )
            for op, source, made in (("QuantizeLinear", x, steps), ("DequantizeLinear", steps, result)):
                attrs = {} if axis is None else {"axis": axis}
                graph.nodes.append(gs.Node(op, f"{name}/{op}", attrs, [source, scale, zero], [made]))
            done[x.name, axis] = result
        return done[x.name, axis]

    for node in nodes:
        (x, weight), axis = node.inputs[:2], _OUTPUT_CHANNEL_AXIS[node.op]
        per_channel = np.moveaxis(abs(weight.values), axis, 0).reshape(weight.shape[axis], -1).max(axis=1)
        node.inputs[0], node.inputs[1] = (
            through_int8(x, np.array(ranges[x.name])),
            through_int8(weight, per_channel, axis),
        )
    graph.toposort()
