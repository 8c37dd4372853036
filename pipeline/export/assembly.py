"""Putting exported.onnx together from the stock exporter's nodes, the ops kept whole, and the weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import paddle
from onnx import helper, numpy_helper

from paddle2trt.plugins.targets import OPSET

from ..onnx_files import IR_VERSION
from .program import Block, Operand, Operation, Program, Tensor, flat, plain

_EXACT_ATTRIBUTES = ("value", "values")
"""These become tensors, since ONNX's float attributes cannot hold every int64."""
_DROPPED_ATTRIBUTES = ("place", "struct_name", "op_callstack", "stop_gradient", "persistable", "name")
_BLOCK_NAMES = {"while": ("body",), "if": ("then_branch", "else_branch")}


def assemble(
    program: Program, stock: Mapping[str, list[onnx.NodeProto]], weights: dict[str, np.ndarray]
) -> onnx.ModelProto:
    """`weights` is emptied on the way, so that no weight is held twice."""
    body = program.body
    graph = _graph("paddle2trt", body, [], stock)
    model = helper.make_model(
        graph,
        ir_version=IR_VERSION,
        producer_name="paddle2trt",
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid("paddle", 1)],
    )
    taken = {x.name for x in [*body.made(), *program.weights]}
    fetched = [*map(_info, dict.fromkeys(body.results))]
    for n, (name, output) in enumerate(zip(program.output_names, model.graph.output)):
        if name == output.name and name not in [x.name for x in [*body.arguments, *model.graph.output[:n]]]:
            continue
        name = f"{name}.{n}" if name in taken else name
        taken.add(name)
        model.graph.node.append(helper.make_node("Identity", [output.name], [name], f"fetch.{n}"))
        output.name = name
    declared = {x.name for x in [*model.graph.input, *model.graph.output, *program.weights]}
    model.graph.value_info.extend(x for x in fetched if x.name not in declared)
    used = body.read()
    for weight in program.weights:
        if weight in used:
            model.graph.initializer.append(numpy_helper.from_array(weights.pop(weight.name), weight.name))
    return model


def _graph(
    name: str, block: Block, captured: Sequence[Tensor], stock: Mapping[str, list[onnx.NodeProto]]
) -> onnx.GraphProto:
    nodes = [node for op in block.operations for node in stock.get(op.name) or [_whole(op, stock)]]
    results = set(block.results)
    declared = [_info(x) for op in block.operations for x in flat(op.results) if x.dtype and x not in results]
    inputs = [*map(_info, [*block.arguments, *captured])]
    return helper.make_graph(nodes, name, inputs, [*map(_info, block.results)], value_info=declared)


def _whole(op: Operation, stock: Mapping[str, list[onnx.NodeProto]]) -> onnx.NodeProto:
    """A block reads outer tensors only through its last inputs, which are the node's last inputs too."""
    attributes = {}
    for name, attribute in op.attributes.items():
        if name not in _DROPPED_ATTRIBUTES and (value := plain(attribute)) not in ([], None):
            attributes[name] = _attribute(name, value)
    if op.type.endswith("_interp") and _interpolates_anew():
        attributes["since_paddle_3_3"] = 1
        if "scale" in attributes:
            attributes["scale"] = numpy_helper.from_array(np.array(attributes["scale"], np.float64))
    inner = {x for block in op.blocks for x in block.made()}
    captured = list({x: None for block in op.blocks for x in block.read() if x not in inner})
    for name, block in zip(_BLOCK_NAMES.get(op.type, ()), op.blocks):
        attributes[name] = _graph(f"{op.name}:{name}", block, captured, stock)
    for name, group in (("operand_sizes", op.operands), ("result_sizes", op.results)):
        if any(isinstance(part, list) for part in group):
            attributes[name] = [len(part) if isinstance(part, list) else -1 for part in group]
    inputs = _names([*op.operands, *captured])
    return helper.make_node(op.type, inputs, _names(op.results), op.name, domain="paddle", **attributes)


def _attribute(name: str, value: Any) -> Any:
    return numpy_helper.from_array(np.array(value)) if name in _EXACT_ATTRIBUTES else value


def _interpolates_anew() -> bool:
    """Paddle 3.3 changed interpolation for every model, old ones too. For one thing, its scales are FP64."""
    return tuple(map(int, paddle.__version__.split(".")[:2])) >= (3, 3)


def _names(operands: Sequence[Operand]) -> list[str]:
    return [
        name
        for operand in operands
        for name in ([""] if operand is None else [x.name for x in flat([operand])])
    ]


def _info(x: Tensor) -> onnx.ValueInfoProto:
    if x.dtype is None or x.shape is None:
        return helper.make_empty_tensor_value_info(x.name)
    shape = [None if dim < 0 else dim for dim in x.shape]
    return helper.make_tensor_value_info(x.name, helper.np_dtype_to_tensor_dtype(np.dtype(x.dtype)), shape)
