"""Reading and writing ONNX files."""

from pathlib import Path

import onnx
import onnx_graphsurgeon as gs
from google.protobuf.message import DecodeError

from .errors import BadInputError

IR_VERSION = 8


def read_model(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf")
    except (OSError, DecodeError, onnx.checker.ValidationError) as error:
        raise BadInputError(f"Cannot read {path}: {error}. Copy or convert it again.") from None
    if not model.graph.output:
        raise BadInputError(f"{path} holds no graph. Copy or convert it again.")
    return model


def read_graph(path: Path) -> gs.Graph:
    return gs.import_onnx(read_model(path))


def to_model(graph: gs.Graph) -> onnx.ModelProto:
    return gs.export_onnx(graph, do_type_check=False, ir_version=IR_VERSION)


def write_graph(graph: gs.Graph, path: Path) -> None:
    path.write_bytes(to_model(graph).SerializeToString())
