"""The nodes that must stay in FP32 when the rest runs in FP16.

FP16 cannot tell pixels apart above 2048, nor count past it. So box decoding stays in FP32, from the last
learned layer on, and so does all arithmetic that ends in an index or a size.
"""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

import numpy as np
import onnx_graphsurgeon as gs

from ..core.sweep import is_weight

_LEARNED = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_LAYOUT = ("Reshape", "Transpose", "Squeeze", "Unsqueeze")
_BOX_COLUMNS = (4, 6)


def sensitive_nodes(
    graph: gs.Graph, precise: Collection[str], decoders: Collection[str], patterns: Collection[str]
) -> list[str]:
    """`precise` nodes stay in FP32 alone; `decoders` take neighbours along, up to the learned layers."""
    box_nodes = [node for node in graph.nodes if node.name in decoders]
    box_outputs = [
        x
        for x in graph.outputs
        if _is_float(x) and x.shape and len(x.shape) > 1 and x.shape[-1] in _BOX_COLUMNS
    ]
    to_index = [node for node in graph.nodes if _counts(node)]
    after = _spread(box_nodes, forward=True)
    before = _spread([*after.values(), *to_index, *(x.inputs[0] for x in box_outputs)], forward=False)
    quantized = {
        neighbour.name
        for node in graph.nodes
        if node.op in ("QuantizeLinear", "DequantizeLinear")
        for neighbour in [node, *node.outputs[0].outputs]
    }
    pinned = {*precise, *before, *quantized}
    return [
        n.name
        for n in graph.nodes
        if n.name in pinned or _has_tiny_constant(n) or _is_masked_recurrence(n) or matches(n, patterns)
    ]


def matches(node: gs.Node, patterns: Collection[str]) -> bool:
    """A pattern names ONNX op types, nodes, the Paddle ops that they come from, or their results."""
    origin = node.name.split("/")[0]
    names = [node.op, node.name, origin, origin.rpartition(".")[0], *(x.name for x in node.outputs)]
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names)


def _counts(node: gs.Node) -> bool:
    """It turns floats into an index or a length."""
    if node.op not in ("Cast", "Range") or not _is_float(node.inputs[0]):
        return False
    return node.op == "Range" or np.dtype(node.outputs[0].dtype).kind == "i"


def _is_masked_recurrence(node: gs.Node) -> bool:
    """The parser masks the steps past each sequence's length with a zero that is always FP32."""
    return node.op in ("GRU", "LSTM", "RNN") and len(node.inputs) > 4 and not node.inputs[4].is_empty()


def _has_tiny_constant(node: gs.Node) -> bool:
    """An epsilon that FP16 would round badly, or to zero."""
    scalars = [
        x.values for x in node.inputs if isinstance(x, gs.Constant) and _is_float(x) and not is_weight(x)
    ]
    return any(x.size == 1 and 0 < abs(x.item()) < float(np.finfo(np.float16).tiny) for x in scalars)


def _spread(seeds: Iterable[gs.Node], forward: bool) -> dict[str, gs.Node]:
    found = {node.name: node for node in seeds}
    pending = list(found.values())
    while pending:
        node = pending.pop()
        for tensor in filter(
            _is_float, node.outputs if forward else node.inputs if node.op != "Shape" else ()
        ):
            for neighbour in tensor.outputs if forward else tensor.inputs:
                if neighbour.name not in found and not _is_learned(neighbour):
                    found[neighbour.name] = neighbour
                    pending.append(neighbour)
    return found


def _is_learned(node: gs.Node) -> bool:
    """A projection of a softmax is no learned layer: it is how PP-YOLOE and PicoDet decode a distance."""
    if node.op not in _LEARNED:
        return False
    source = node.inputs[0]
    while source.inputs and source.inputs[0].op in _LAYOUT:
        source = source.inputs[0].inputs[0]
    return not (
        source.inputs and source.inputs[0].op == "Softmax" and isinstance(node.inputs[1], gs.Constant)
    )


def _is_float(tensor: gs.Tensor) -> bool:
    return tensor.dtype is not None and np.dtype(tensor.dtype).kind == "f"
