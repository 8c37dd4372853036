"""Reading and writing ONNX files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
import onnx_graphsurgeon as gs
from google.protobuf.message import DecodeError, Message

from .errors import BadInputError
from .size_limits import require_weights_fit
from .user_files import named_by, reading, require_contents

IR_VERSION = 8


def read_model(path: Path) -> onnx.ModelProto:
    require_contents(path, onnx.checker.MAXIMUM_PROTOBUF)
    try:
        with reading(path):
            model = onnx.load(path, format="protobuf", load_external_data=False)
            _load_external_data(model, path)
    except (DecodeError, ValueError) as error:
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


def _load_external_data(model: onnx.ModelProto, path: Path) -> None:
    """onnx's own loader follows links out of the folder, has no limit, and passes over sparse tensors."""
    total = 0
    for tensor in _tensors(model):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            place = {entry.key: entry.value for entry in tensor.external_data}
            require_contents(data := named_by(path, place.get("location", "")))
            offset, size = int(place.get("offset", 0)), data.stat().st_size
            length = int(place.get("length", 0)) or size - offset
            if not 0 <= offset <= offset + length <= size:
                raise BadInputError(f"{data} is cut short, or does not belong to {path.name}. Copy it again.")
            require_weights_fit(path, total := total + length)
            with data.open("rb") as file:
                file.seek(offset)
                tensor.raw_data = file.read(length)
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")


def _tensors(message: Any) -> Iterator[onnx.TensorProto]:
    if isinstance(message, onnx.TensorProto):
        yield message
    elif not isinstance(message, onnx.ValueInfoProto):
        for field, value in message.ListFields():
            if field.message_type:
                for part in [value] if isinstance(value, Message) else value:
                    yield from _tensors(part)
