"""An ONNX file from the stock paddle2onnx, in the place of a Paddle model."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from paddle2trt.plugins.targets import OPSET
from paddle2trt.rewrites.stock.recognition import recognise

from ..cpu import CpuRunner
from ..errors import BadInputError, NotConvertibleError
from ..onnx_files import read_model, to_model
from .edits import NMS_OPS, Edits, no_such_tensor
from .summary import Subject, Summary, TensorInfo
from .vetting import sizes_of, vet_constants


class OnnxModel:
    format = "onnx"

    def __init__(self, subject: Subject) -> None:
        self.source, self._edits = subject.source, subject.edits
        self._original = _at_our_opset(_read_sound(self.source.program), self.source.program)
        self._graph = graph = gs.import_onnx(self._original)
        weights = sizes_of(x for node in graph.nodes for x in node.inputs if isinstance(x, gs.Constant))
        ops = ((node.name or node.op, sizes_of(node.inputs), sizes_of(node.outputs)) for node in graph.nodes)
        vet_constants(self.source.program, weights, ops)
        recognise(graph)
        self._has_nms = any(node.op in NMS_OPS for node in graph.nodes)
        _apply(graph, subject.edits)
        self.summary = Summary(
            [*map(_info, graph.inputs)],
            [*map(_info, graph.outputs)],
            dict(Counter(node.op for node in graph.nodes)),
            [_info(x) for node in graph.nodes for x in node.outputs if x.name],
        )

    def unsupported(self, whole: Collection[str]) -> list[str]:
        nested = [n.op for n in self._graph.nodes if any(isinstance(a, gs.Graph) for a in n.attrs.values())]
        foreign = [
            n.op
            for n in self._graph.nodes
            if n.domain != "paddle" and not onnx.defs.has(n.op, OPSET, n.domain or "")
        ]
        return sorted({*nested, *foreign})

    def export(self, whole: Collection[str], path: Path) -> None:
        if missing := self.unsupported(whole):
            raise NotConvertibleError(
                f"{self.source.program} has ops that cannot be converted: {', '.join(missing)}. "
                "Convert the Paddle model that it came from, or stop before them with --outputs."
            )
        model = to_model(self._graph)
        del model.opset_import[:]
        model.opset_import.extend(
            [onnx.helper.make_opsetid("", OPSET), onnx.helper.make_opsetid("paddle", 1)]
        )
        path.write_bytes(model.SerializeToString())

    def predict(self, feeds: Mapping[str, np.ndarray]) -> tuple[list[np.ndarray], str]:
        """The outputs to check against, and whose they are."""
        several = any(array.ndim > 1 and len(array) > 1 for array in feeds.values())
        if self._edits == Edits() and not (self._has_nms and several):
            try:
                return list(CpuRunner(self._original.graph)(feeds).values()), "the ONNX file"
            except BadInputError:
                if not any(node.domain == "paddle" for node in self._graph.nodes):
                    raise
        outputs = CpuRunner(to_model(self._graph).graph)(feeds)
        return list(outputs.values()), "the ONNX file with Paddle's ops restored"


def _read_sound(path: Path) -> onnx.ModelProto:
    """Less strict than onnx's check of a whole model, which refuses files that run well."""
    model, context = read_model(path), onnx.checker.C.CheckerContext()
    graph, opset = model.graph, _opset(model)
    context.ir_version, context.opset_imports = onnx.IR_VERSION, {"": opset}
    known = {"", *(x.name for x in [*graph.input, *graph.initializer])}
    try:
        for x in graph.input:
            onnx.helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type)
        for tensor in graph.initializer:
            onnx.numpy_helper.to_array(tensor)
        for node in graph.node:
            if not known.issuperset(node.input):
                raise ValueError(f"{node.name or node.op_type} reads a tensor that nothing before it writes")
            if not all(isinstance(x, str) for x in (node.name, node.op_type, node.domain, *node.output)):
                raise ValueError("a name is not UTF-8")
            known.update(node.output)
            plain = not node.domain and not any(a.HasField("g") for a in node.attribute)
            if plain and opset <= onnx.defs.onnx_opset_version() and onnx.defs.has(node.op_type, opset):
                onnx.checker.check_node(node, context)
        if not known.issuperset(x.name for x in graph.output):
            raise ValueError("nothing writes an output")
    except (onnx.checker.ValidationError, ValueError, TypeError, KeyError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise BadInputError(f"{path} is damaged ({cause}). Copy or export the model again.") from None
    return model


def _opset(model: onnx.ModelProto) -> int:
    return next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), OPSET)


def _at_our_opset(model: onnx.ModelProto, path: Path) -> onnx.ModelProto:
    opset = _opset(model)
    try:
        return onnx.shape_inference.infer_shapes(
            model if opset == OPSET else onnx.version_converter.convert_version(model, OPSET)
        )
    except (RuntimeError, onnx.shape_inference.InferenceError, onnx.version_converter.ConvertError) as error:
        raise NotConvertibleError(
            f"{path} has opset {opset}, and cannot be brought to opset {OPSET}: {error}\n"
            "Convert the Paddle model that it came from."
        ) from None


def _apply(graph: gs.Graph, edits: Edits) -> None:
    nms = [node for node in graph.nodes if node.op in NMS_OPS]
    edits.require_nms(nms[-1].attrs if nms else None)
    for name, value in edits.nms_attributes.items():
        nms[-1].attrs[name] = value
    tensors = graph.tensors()
    if missing := [name for name in edits.outputs if name not in tensors]:
        raise no_such_tensor(missing[0], tensors)
    if edits.outputs or edits.before_nms:
        graph.outputs = [tensors[name] for name in edits.outputs] or list(nms[-1].inputs)
        graph.cleanup()


def _info(x: gs.Tensor) -> TensorInfo:
    shape = [dim if isinstance(dim, int) and dim > 0 else -1 for dim in x.shape or ()]
    return TensorInfo(x.name, "unknown" if x.dtype is None else np.dtype(x.dtype).name, shape)
