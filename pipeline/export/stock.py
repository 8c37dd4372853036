"""The ordinary ops, through the stock paddle2onnx.

It gets one flat program that holds those ops alone. Weights, and the results of ops that we keep whole, are
its inputs; each result that anything reads is a fetch. So it never sees an op that it would abort on or get
wrong, every tensor comes back under our name for it, and each ONNX node can be traced to its Paddle op.
"""

import itertools
import json
import math
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

import onnx
from paddle2onnx import paddle2onnx_cpp2py_export

from paddle2trt.plugins.targets import OPSET

from .program import Json, Operand, Operation, Tensor, flat

_ZERO: dict[str, Json] = {
    "value": {"#": "0.a_array", "D": [{"#": "0.a_i64", "D": 0}]},
    "dtype": {"#": "1.a_dtype", "D": "int64"},
}
_READS_FLOAT64 = ("full", "assign_value", "assign_value_")
"""The exporter reads every other op's float attributes as FP32, and takes an FP64 one for zero."""
_SETTINGS = {
    "opset_version": OPSET,
    "auto_upgrade_opset": False,
    "verbose": False,
    "enable_onnx_checker": False,
    "enable_experimental_op": True,
    "enable_optimize": False,
    "custom_op_info": {},
    "deploy_backend": "onnxruntime",
    "calibration_file": "",
    "external_file": "",
    "export_fp16_model": False,
}
"""In the exporter's order: it takes no keywords."""


def export_ops(
    ops: Sequence[Operation], read: Collection[Tensor], header: Json
) -> dict[str, list[onnx.NodeProto]]:
    """The ONNX nodes of each op, by the op's name."""
    if not ops:
        return {}
    writer = _Writer()
    for op in ops:
        writer.add(op, read)
    document = {"base_code": header, "program": {"regions": [{"#": "region_0", "blocks": [writer.block()]}]}}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.json").write_text(json.dumps(document))
        # Its Python wrapper swallows errors, and by default runs `pip install`.
        data = paddle2onnx_cpp2py_export.export(f"{folder}/model.json", "", *_SETTINGS.values())
    return _by_op(onnx.load_from_string(data).graph, ops, read, writer.names)


class _Writer:
    def __init__(self) -> None:
        self.inputs: list[Json] = []
        self.ops: list[Json] = []
        self.fetches: list[Json] = []
        self.names: dict[str, str] = {}
        """Our name for each tensor, by the plain name that the exporter sees."""
        self._ids: dict[Tensor, int] = {}
        self._fresh = itertools.count(1)

    def block(self) -> Json:
        return {"#": "block_0", "args": [], "ops": [*self.inputs, *self.ops, *self.fetches]}

    def add(self, op: Operation, read: Collection[Tensor]) -> None:
        attributes = {k: v if op.type in _READS_FLOAT64 else _as_float32(v) for k, v in op.attributes.items()}
        operands = [
            self._sizes(operand)
            if isinstance(operand, list) and _lists_sizes(op, n)
            else self._operand(operand)
            for n, operand in enumerate(op.operands)
        ]
        results = [self._result(result) for result in op.results]
        self.ops.append(_op(f"1.{op.type.removesuffix('_')}", attributes, operands, results))
        for result, packed in zip(op.results, results):
            if isinstance(result, list):
                self.ops.append(_op("0.split", {}, [packed["%"]], [*map(self._result, result)]))
        for tensor in flat(op.results):
            if tensor in read:
                attributes = {"name": self._name(tensor), "col": {"#": "0.a_i32", "D": len(self.fetches)}}
                self.fetches.append(_op("1.fetch", attributes, [self._ids[tensor]], [self._new(tensor.type)]))

    def _operand(self, operand: Operand) -> int:
        if operand is None:
            return 0
        if isinstance(operand, Tensor):
            if operand not in self._ids:
                result = self._result(operand)
                self.inputs.append(_op("1.data", {"name": self._name(operand)}, [], [result]))
            return self._ids[operand]
        return self._pack([{"%": self._operand(part), "TT": part.type} for part in operand])

    def _sizes(self, parts: list[Tensor]) -> int:
        """Sizes as one vector. Given a list, the exporter may read only the first, or mix their ranks."""
        zero = {"#": "0.a_i32", "D": 0}
        vectors = []
        for part in parts:
            shape = part.shape or []
            vector = self._apply(
                "cast", {"dtype": {"#": "1.a_dtype", "D": "int64"}}, [self._operand(part)], shape
            )
            vectors.append(
                vector if shape else self._apply("stack", {"axis": zero}, [self._pack([vector])], [1])
            )
        axis = self._apply("full_int_array", _ZERO, [], [1])["%"]
        return self._apply(
            "concat", {}, [self._pack(vectors), axis], [sum(math.prod(x.shape or ()) for x in parts)]
        )["%"]

    def _apply(self, kind: str, attributes: dict[str, Json], operands: list[int], shape: list[int]) -> Json:
        """An op with one int64 result."""
        result = self._new({"#": "0.t_dtensor", "D": [{"#": "0.t_i64"}, shape, "NCHW", [], 0]})
        self.ops.append(_op(f"1.{kind}", attributes, operands, [result]))
        return result

    def _pack(self, parts: list[Json]) -> int:
        packed = self._new({"#": "0.t_vec", "D": [part["TT"] for part in parts]})
        self.ops.append(_op("0.combine", {}, [part["%"] for part in parts], [packed]))
        return packed["%"]

    def _result(self, result: Operand) -> Json:
        if not isinstance(result, Tensor):
            return self._new({"#": "0.t_vec", "D": [part.type for part in result or ()]})
        written = self._new(result.type)
        self._ids[result] = written["%"]
        return written

    def _new(self, kind: Json | None) -> Json:
        return {"%": next(self._fresh), "TT": kind}

    def _name(self, tensor: Tensor) -> Json:
        self.names[f"t{self._ids[tensor]}"] = tensor.name
        return {"#": "0.a_str", "D": f"t{self._ids[tensor]}"}


def _lists_sizes(op: Operation, place: int) -> bool:
    integers = all(
        x.dtype in ("int32", "int64") and len(x.shape or ()) < 2 for x in flat([op.operands[place]])
    )
    return integers and place > 0 and not op.type.startswith("index_")


def _op(kind: str, attributes: dict[str, Json], operands: list[int], results: list[Json]) -> Json:
    listed = [{"N": name, "AT": value} for name, value in attributes.items()]
    return {"#": kind, "A": listed, "I": [{"%": number} for number in operands], "O": results, "OA": []}


def _as_float32(attribute: Json) -> Json:
    if attribute["#"] == "0.a_array":
        return {**attribute, "D": [*map(_as_float32, attribute["D"])]}
    return {**attribute, "#": "0.a_f32"} if attribute["#"] == "0.a_f64" else attribute


def _by_op(
    graph: onnx.GraphProto, ops: Sequence[Operation], read: Collection[Tensor], names: dict[str, str]
) -> dict[str, list[onnx.NodeProto]]:
    """An op's nodes are those between its results and the tensors that have names of ours."""
    nodes = list(graph.node)
    makers = {name: n for n, node in enumerate(nodes) for name in node.output}
    plain_names = {ours: plain for plain, ours in names.items()}
    found = {}
    for op in ops:
        places, pending = set[int](), [plain_names[x.name] for x in flat(op.results) if x in read]
        while pending:
            if (place := makers[pending.pop()]) not in places:
                places.add(place)
                pending += [name for name in nodes[place].input if name and name not in names]
        own = found[op.name] = [onnx.NodeProto() for _ in places]
        local: dict[str, str] = {}
        for n, (node, place) in enumerate(zip(own, sorted(places))):
            node.CopyFrom(nodes[place])
            node.name = f"{op.name}/{node.op_type}_{n}"
            local |= {name: f"{node.name}:{k}" for k, name in enumerate(node.output) if name}
            node.input[:] = [names.get(name) or local.get(name, name) for name in node.input]
            node.output[:] = [names.get(name) or local.get(name, name) for name in node.output]
    return found
