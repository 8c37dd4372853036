"""FP16, on a finished graph.

Every target: a constant beyond FP16's range, such as an attention mask's -inf, becomes finite.
Strongly typed targets: every node that is not pinned to FP32 takes FP16, with casts at the borders.
The graph's inputs and outputs keep their types.
"""

from collections.abc import Collection

import numpy as np
import onnx_graphsurgeon as gs
from onnx import TensorProto

from ..core.inference import COMPARISONS

LARGEST = float(np.finfo(np.float16).max)
BOUNDING = COMPARISONS | {"Clip", "Max", "Min"}
_FP32_INPUTS = {"Resize": (1, 2)}


def keep_finite(graph: gs.Graph, pinned: Collection[str]) -> None:
    """A bound may take the whole range. Any other constant takes half, so that adding to it stays finite."""
    for node in graph.nodes:
        limit = LARGEST if node.op in BOUNDING else LARGEST / 2
        for n, x in enumerate(node.inputs):
            if (
                node.name not in pinned
                and isinstance(x, gs.Constant)
                and _is_fp32(x)
                and (abs(x.values) > LARGEST).any()
            ):
                finite = np.where(abs(x.values) > LARGEST, np.sign(x.values) * limit, x.values)
                node.inputs[n] = gs.Constant(f"{node.name}/finite{n}", finite.astype(np.float32))


def cast_to_fp16(graph: gs.Graph, pinned: Collection[str]) -> None:
    halves: dict[str, gs.Tensor] = {}
    nodes = []

    def cast(source: gs.Tensor, result: gs.Variable, to: int) -> gs.Variable:
        nodes.append(gs.Node("Cast", f"{result.name}/Cast", {"to": to}, [source], [result]))
        return result

    def half_of(x: gs.Tensor) -> gs.Tensor:
        if x.name not in halves and isinstance(x, gs.Constant):
            alone = all(reader.name not in pinned for reader in x.outputs)
            halves[x.name] = gs.Constant(x.name if alone else f"{x.name}/fp16", x.values.astype(np.float16))
        elif x.name not in halves:
            halves[x.name] = cast(x, gs.Variable(f"{x.name}/fp16", np.float16, x.shape), TensorProto.FLOAT16)
        return halves[x.name]

    for node in list(graph.nodes):
        if node.name in pinned or node.op == "Shape":
            if node.op == "Shape":
                node.inputs[0] = halves.get(node.inputs[0].name, node.inputs[0])
            nodes.append(node)
            continue
        for n, x in enumerate(node.inputs):
            if _is_fp32(x) and n not in _FP32_INPUTS.get(node.op, ()):
                node.inputs[n] = half_of(x)
        nodes.append(node)
        if node.op == "Cast" and node.attrs["to"] == TensorProto.FLOAT:
            node.attrs["to"] = TensorProto.FLOAT16
        for n, x in enumerate(node.outputs):
            if _is_fp32(x):
                node.outputs[n] = halves[x.name] = gs.Variable(f"{x.name}/fp16", np.float16, x.shape)
                cast(halves[x.name], x, TensorProto.FLOAT)
    graph.nodes = nodes
    graph.cleanup()


def _is_fp32(x: gs.Tensor) -> bool:
    return x.dtype is not None and np.dtype(x.dtype) == np.float32
