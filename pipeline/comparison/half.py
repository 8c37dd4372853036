"""FP16 without a GPU: each node that an engine may narrow reads and writes rounded values.

An engine fuses nodes and so rounds less often, and a weakly typed one may keep any layer in FP32.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from paddle2trt.rewrites.precision.fp16 import BOUNDING, LARGEST
from paddle2trt.rewrites.precision.weight_rounding import balanced

from .tracing import relative_error
from .walk import Compute, Walker, cast, has_type, origin


@dataclass(frozen=True)
class Strain:
    """What FP16 does to one node that gets exact inputs."""

    node: onnx.NodeProto
    largest: float
    """Among its results and the inputs that are no constants."""
    error: float


class Half:
    def __init__(self, walker: Walker, narrow: Collection[str]) -> None:
        """The graph is in FP32. `narrow` holds the first result of each node that runs in FP16."""
        self.walker, self.narrow = walker, set(narrow)
        self._weights: dict[tuple[str, str, bool], np.ndarray] = {}

    @classmethod
    def of(cls, walker: Walker, pinned: Collection[str], strongly_typed: bool = False) -> "Half":
        if strongly_typed:
            return cls(Walker(_widened(walker.graph), walker.rewrites), _typed_as_fp16(walker))
        pinned = set(pinned)
        return cls(
            walker, [n.output[0] for n in walker.nodes if n.name not in pinned and n.op_type != "Shape"]
        )

    def narrowed(self, kept: Collection[str]) -> set[str]:
        """What is left in FP16 when these groups stay in FP32."""
        return {name for name in self.narrow if group(self.walker.makers[name]) not in kept}

    def run(self, feeds: Mapping[str, np.ndarray], kept: Collection[str] = ()) -> dict[str, np.ndarray]:
        return dict(self.walker.values(feeds, self.walker.outputs, self.compute(kept)))

    def compute(self, kept: Collection[str] = ()) -> Compute:
        narrow = self.narrowed(set(kept))

        def compute(node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
            if node.output[0] in narrow:
                return self._rounded(node, inputs, narrow)
            return self.walker.compute(node, inputs)

        return compute

    def strains(self, feeds: Mapping[str, np.ndarray]) -> list[Strain]:
        found = []

        def compute(node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
            exact = self.walker.compute(node, inputs)
            varying = [x for name, x in zip(node.input, inputs) if name not in self.walker.weights]
            floats = [x for x in (*varying, *exact) if has_type(x, np.float32)]
            if node.output[0] in self.narrow and floats:
                pairs = zip(exact, self._rounded(node, inputs, ()))
                error = max((relative_error(*pair) for pair in pairs if pair[0].dtype.kind == "f"), default=0)
                found.append(Strain(node, max(map(_largest, floats)), error))
            return exact

        for _ in self.walker.walk(feeds, compute):
            pass
        return found

    def _rounded(self, node: onnx.NodeProto, inputs: list[Any], done: Collection[str]) -> list[Any]:
        """`done` holds tensors that are rounded already."""
        read = []
        for n, (name, x) in enumerate(zip(node.input, inputs)):
            if name in done or not has_type(x, np.float32) or (node.op_type == "Resize" and n):
                read.append(x)
            else:
                read.append(self._weight(name, node) if name in self.walker.weights else _round(x))
        return [_round(x) if has_type(x, np.float32) else x for x in self.walker.compute(node, read)]

    def _weight(self, name: str, reader: onnx.NodeProto) -> np.ndarray:
        """Kept finite, and rounded, as the conversion does it."""
        is_filter = reader.op_type == "Conv" and reader.input[1] == name
        if (key := (name, reader.op_type, is_filter)) not in self._weights:
            x, limit = self.walker.weights[name], LARGEST if reader.op_type in BOUNDING else LARGEST / 2
            finite = np.where(abs(x) > LARGEST, np.sign(x) * limit, x).astype(np.float32)
            self._weights[key] = balanced(finite) if is_filter else _round(finite)
        return self._weights[key]


def group(node: onnx.NodeProto) -> str:
    """The --keep-fp32 pattern for a node: its Paddle op, or in a graph without names, its result."""
    return origin(node) or node.output[0]


def _round(x: np.ndarray) -> np.ndarray:
    return cast(cast(x, np.float16), np.float32)


def _largest(x: np.ndarray) -> float:
    largest = np.abs(x).max(initial=0)
    return float(largest if np.isfinite(largest) else np.abs(x[np.isfinite(x)]).max(initial=0))


def _cast_target(node: onnx.NodeProto) -> int | None:
    return next((a.i for a in node.attribute if a.name == "to"), None) if node.op_type == "Cast" else None


def _typed_as_fp16(walker: Walker) -> list[str]:
    """A tensor that a hand edit added has no declared type, and takes that of its node's inputs."""
    types = {x.name: x.type.tensor_type.elem_type for x in (*walker.graph.value_info, *walker.graph.output)}
    halves = {name for name, x in walker.weights.items() if x.dtype == np.float16}
    narrow = []
    for node in walker.nodes:
        if to := _cast_target(node):
            halves.update(node.output if to == TensorProto.FLOAT16 else ())
        elif node.op_type != "Shape" and not halves.isdisjoint(node.input):
            narrow.append(node.output[0])
            halves.update(name for name in node.output if types.get(name, 0) in (0, TensorProto.FLOAT16))
    return narrow


def _widened(graph: onnx.GraphProto) -> onnx.GraphProto:
    wide = onnx.GraphProto()
    wide.CopyFrom(graph)
    for weight in wide.initializer:
        if weight.data_type == TensorProto.FLOAT16:
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype("f"), weight.name))
    for node in wide.node:
        if _cast_target(node) == TensorProto.FLOAT16:
            next(a for a in node.attribute if a.name == "to").i = TensorProto.FLOAT
    for x in wide.value_info:
        if x.type.tensor_type.elem_type == TensorProto.FLOAT16:
            x.type.tensor_type.elem_type = TensorProto.FLOAT
    return wide
