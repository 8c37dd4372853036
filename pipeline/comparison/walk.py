"""Running a graph one node at a time, so that every tensor can be seen, rounded or replaced."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from onnx import helper, numpy_helper

from paddle2trt.rewrites import Rewrite
from paddle2trt.rewrites.core.session import session_for
from paddle2trt.rewrites.order import REWRITES

from ..cpu import CpuRunner, references
from ..errors import BadInputError
from ..onnx_files import to_model

Compute = Callable[[onnx.NodeProto, list[Any]], list[Any]]


class NodeFailed(BadInputError):
    def __init__(self, node: onnx.NodeProto, why: str) -> None:
        super().__init__(f"{node.name} cannot run: {why}")
        self.node = node


class Walker:
    def __init__(self, graph: onnx.GraphProto, rewrites: Sequence[Rewrite] = REWRITES) -> None:
        self.graph, self.rewrites = graph, rewrites
        self.nodes = _in_order(graph)
        self.weights = {x.name: numpy_helper.to_array(x) for x in graph.initializer}
        self.makers = {name: node for node in self.nodes for name in node.output if name}
        self.outputs = [x.name for x in graph.output]
        self._last_read = {name: n for n, node in enumerate(self.nodes) for name in node.input}

    def walk(
        self, feeds: Mapping[str, np.ndarray], compute: Compute | None = None
    ) -> Iterator[tuple[onnx.NodeProto, dict[str, Any]]]:
        """Each node with its results. Later nodes read what the caller leaves in that dictionary."""
        values: dict[str, Any] = {"": None, **self.weights, **as_declared(self.graph, feeds)}
        for n, node in enumerate(self.nodes):
            if unknown := [name for name in node.input if name not in values]:
                raise NodeFailed(node, f"nothing writes its input {unknown[0]}")
            made = (compute or self.compute)(node, [values[name] for name in node.input])
            results = {name: value for name, value in zip(node.output, made) if name}
            yield node, results
            values.update(results)
            for name in {*node.input, *results}:
                if name and self._last_read.get(name, 0) <= n:
                    del values[name]

    def values(
        self, feeds: Mapping[str, np.ndarray], names: Collection[str], compute: Compute | None = None
    ) -> Iterator[tuple[str, Any]]:
        """These tensors, each as soon as it is known."""
        known, left = {**self.weights, **as_declared(self.graph, feeds)}, set(names)
        steps = self.walk(feeds, compute)
        while True:
            yield from ((name, value) for name, value in known.items() if name in left)
            left.difference_update(known)
            if not left or (step := next(steps, None)) is None:
                return
            known = step[1]

    def run(self, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return dict(self.values(feeds, self.outputs))

    def compute(self, node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
        """A node on FP16 tensors works in FP32, and rounds its results."""
        try:
            if node.domain:
                read = [name for name in node.output if name in self._last_read or name in self.outputs]
                wanted = [helper.make_empty_tensor_value_info(name) for name in read if name]
                runner = CpuRunner(helper.make_graph([node], "node", [], wanted), self.rewrites)
                results = runner(dict(zip(node.input, inputs)))
                return [results.get(name) for name in node.output]
            if node.op_type == "Constant" and node.attribute[0].name == "value":
                return [numpy_helper.to_array(node.attribute[0].t)]
            if node.op_type == "Cast" or not any(has_type(x, np.float16) for x in inputs):
                return _run(node, inputs)
            wide = _run(node, [cast(x, np.float32) if has_type(x, np.float16) else x for x in inputs])
            return [cast(x, np.float16) if has_type(x, np.float32) else x for x in wide]
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise NodeFailed(node, str(error)) from None

    def varying(self) -> set[str]:
        """The tensors that depend on the elements of an input."""
        found = {x.name for x in self.graph.input}
        for node in self.nodes:
            if node.op_type != "Shape" and not found.isdisjoint(node.input):
                found.update(node.output)
        return found - {""}

    def without_reference(self) -> str | None:
        """The first op that only an engine can run."""
        known = references(self.rewrites)
        return next(
            (n.op_type for n in self.nodes if n.domain and f"{n.domain}::{n.op_type}" not in known), None
        )

    def cone(self, tensor: str, known: Collection[str]) -> list[onnx.NodeProto]:
        """In order, the nodes that it takes to get a tensor from the known ones."""
        needed, found = {tensor}, []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.output):
                found.append(node)
                needed.update(name for name in node.input if name and name not in known)
        return found[::-1]


def as_declared(graph: onnx.GraphProto, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {
        x.name: feeds[x.name].astype(
            helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type), copy=False
        )
        for x in graph.input
        if x.name in feeds
    }


def origin(node: onnx.NodeProto) -> str:
    """The Paddle op that a node comes from."""
    return node.name.split("/")[0]


def has_type(x: Any, dtype: type) -> bool:
    return isinstance(x, np.ndarray | np.generic) and x.dtype == dtype


def cast(x: np.ndarray, dtype: type) -> np.ndarray:
    """ONNX Runtime converts FP16 many times faster than NumPy does."""
    to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return _run(helper.make_node("Cast", ["x"], ["y"], to=to), [x])[0]


def _in_order(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """A hand edit may leave a node after its readers."""
    places = {name: n for n, node in enumerate(graph.node) for name in node.output if name}
    if all(places.get(name, -1) < n for n, node in enumerate(graph.node) for name in node.input):
        return list(graph.node)
    return list(to_model(gs.import_onnx(helper.make_model(graph)).toposort()).graph.node)


def _run(node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
    feeds = {f"x{n}": np.asarray(x) for n, x in enumerate(inputs) if x is not None}
    session = _session(
        node.op_type,
        tuple(attribute.SerializeToString() for attribute in node.attribute),
        tuple(None if x is None else x.dtype.name for x in inputs),
        len(node.output),
    )
    return session.run(None, feeds)


@lru_cache(maxsize=1024)
def _session(op: str, attributes: tuple[bytes, ...], dtypes: tuple[str | None, ...], count: int) -> Any:
    """Weights are fed like any input, so that nodes of one kind share a session."""
    names = [f"x{n}" if dtype else "" for n, dtype in enumerate(dtypes)]
    node = helper.make_node(op, names, [f"y{n}" for n in range(count)])
    node.attribute.extend(map(onnx.AttributeProto.FromString, attributes))
    types = {name: np.dtype(dtype) for name, dtype in zip(names, dtypes) if name}
    return session_for([node], types, node.output, light=True)
