"""Running a graph without a GPU: standard ops on ONNX Runtime, Paddle ops and plugins by their references."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from paddle2trt.plugins.references import REFERENCES as PLUGIN_REFERENCES
from paddle2trt.rewrites import Rewrite
from paddle2trt.rewrites.core.session import session_for
from paddle2trt.rewrites.core.value import group
from paddle2trt.rewrites.order import REWRITES
from paddle2trt.rewrites.padding import markers

from .errors import BadInputError


def references(rewrites: Sequence[Rewrite]) -> dict[str, Callable[..., Any]]:
    """For each "domain::op" that the CPU can run, its NumPy function. The first rewrite's wins."""
    return {
        **{f"trt.plugins::{name}": reference for name, reference in PLUGIN_REFERENCES.items()},
        markers.TRIM: markers.trim_reference,
        markers.PACK: markers.pack_reference,
        **{op: rewrite.reference for rewrite in rewrites[::-1] for op in rewrite.ops if rewrite.reference},
    }


class CpuRunner:
    def __init__(self, graph: onnx.GraphProto, rewrites: Sequence[Rewrite] = REWRITES) -> None:
        self._graph, self._rewrites = graph, rewrites
        self._references = references(rewrites)
        self._weights = {tensor.name: tensor for tensor in graph.initializer}
        self._runs = [
            list(nodes) for _, nodes in itertools.groupby(graph.node, lambda n: n.domain and n.name)
        ]
        self._sessions: dict[tuple[Any, ...], Any] = {}
        self._last_read = {
            name: n for n, nodes in enumerate(self._runs) for node in nodes for name in node.input
        }
        self._last_read |= {output.name: len(self._runs) for output in graph.output}

    def __call__(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        values = dict(feeds)
        for n, nodes in enumerate(self._runs):
            if nodes[0].domain:
                for node in nodes:
                    values.update(self._by_reference(node, values))
            else:
                values.update(self._by_onnxruntime(n, nodes, values))
        return {output.name: self._read(output.name, values) for output in self._graph.output}

    def _read(self, name: str, values: Mapping[str, Any]) -> Any:
        if name in self._weights:
            return numpy_helper.to_array(self._weights[name])
        return values[name] if name else None

    def _by_reference(self, node: onnx.NodeProto, values: Mapping[str, Any]) -> dict[str, Any]:
        if (reference := self._references.get(f"{node.domain}::{node.op_type}")) is None:
            raise BadInputError(
                f"{node.name}: {node.op_type} has no CPU reference, so only an engine can run it."
            )
        attrs = {attribute.name: self._attribute(attribute) for attribute in node.attribute}
        operands = group([self._read(name, values) for name in node.input], attrs.pop("operand_sizes", None))
        sizes = attrs.pop("result_sizes", None)
        with np.errstate(all="ignore"):
            results = reference(*operands, **attrs)
        if node.domain != "trt.plugins" and not isinstance(results, tuple):
            results = (results,)
        if sizes:
            results = [
                part for result, size in zip(results, sizes) for part in ([result] if size < 0 else result)
            ]
        return dict(zip(node.output, results))

    def _attribute(self, attribute: onnx.AttributeProto) -> Any:
        value = helper.get_attribute_value(attribute)
        if isinstance(value, onnx.GraphProto):
            inner = CpuRunner(value, self._rewrites)

            def call(*arguments: Any) -> list[Any]:
                results = inner({x.name: argument for x, argument in zip(value.input, arguments)})
                return [results[x.name] for x in value.output]

            return call
        if isinstance(value, onnx.TensorProto):
            return numpy_helper.to_array(value)
        return value.decode() if isinstance(value, bytes) else value

    def _by_onnxruntime(
        self, n: int, nodes: list[onnx.NodeProto], values: Mapping[str, Any]
    ) -> dict[str, Any]:
        made = [name for node in nodes for name in node.output if name]
        outer = sorted({name for node in nodes for name in node.input if name}.difference(made))
        feeds = {name: np.asarray(values[name]) for name in outer if name not in self._weights}
        if not (wanted := [name for name in made if self._last_read.get(name, 0) > n]):
            return {}
        key = (n, *(array.dtype for array in feeds.values()))
        try:
            if key not in self._sessions:
                weights = [self._weights[name] for name in outer if name in self._weights]
                types = {name: array.dtype for name, array in feeds.items()}
                self._sessions[key] = session_for(nodes, types, wanted, weights)
            return dict(zip(wanted, self._sessions[key].run(None, feeds)))
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise BadInputError(f"ONNX Runtime cannot run the graph on these inputs: {error}") from None
