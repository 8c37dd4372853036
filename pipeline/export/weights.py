"""Reading a .pdiparams file: tensor after tensor, in the order of their names, which it does not hold."""

import io
import math
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from paddle.base.proto import framework_pb2

from ..errors import BadInputError, NotConvertibleError
from .program import Tensor

MAX_BYTES = 2_000_000_000
"""An ONNX file holds 2 GiB. The rest is room for the graph."""

_KINDS = {"BOOL": "?", "INT8": "i1", "UINT8": "u1", "INT16": "i2", "INT32": "i4", "INT64": "i8"}
_KINDS |= {"FP16": "f2", "FP32": "f4", "FP64": "f8"}


def read_weights(path: Path, names: Sequence[str], declared: Sequence[Tensor]) -> dict[str, np.ndarray]:
    """`names` are all that the file should hold; `declared` are the ones that the program reads."""
    if not names:
        return {}
    if not path.is_file():
        raise BadInputError(
            f"{path} is missing, and the program needs {len(names)} weights. Put it beside the program."
        )
    if (size := path.stat().st_size) > MAX_BYTES:
        raise NotConvertibleError(
            f"{path} holds {size / 1e9:.1f} GB, and the limit for weights is {MAX_BYTES / 1e9:.0f} GB. "
            "Export the model in FP16, or in parts."
        )
    arrays = read_tensors(path)
    mismatch = f"{path} does not belong to this program: %s. Use the two files of one export."
    if len(arrays) != len(names):
        raise BadInputError(mismatch % f"it holds {len(arrays)} tensors, not {len(names)}")
    weights = dict(zip(sorted(names), arrays))
    for tensor in declared:
        array = weights[tensor.name]
        if tensor.shape and -1 not in tensor.shape and array.size != math.prod(tensor.shape):
            raise BadInputError(mismatch % f"{tensor.name} is {list(array.shape)}, not {tensor.shape}")
    return weights


def read_tensors(path: Path) -> list[np.ndarray]:
    arrays, size = [], path.stat().st_size
    with path.open("rb") as file:
        try:
            while file.tell() < size:
                arrays.append(_read_tensor(file, size))
        except (struct.error, DecodeError, KeyError, ValueError):
            raise BadInputError(
                f"{path} is cut short, or is not a Paddle weights file. Copy it again."
            ) from None
    return arrays


def write_weights(path: Path, weights: Mapping[str, np.ndarray]) -> None:
    kinds = {np.dtype(code): framework_pb2.VarType.Type.Value(name) for name, code in _KINDS.items()}
    with path.open("wb") as file:
        for _, array in sorted(weights.items()):
            description = framework_pb2.VarType.TensorDesc(data_type=kinds[array.dtype], dims=array.shape)
            file.write(
                struct.pack("<IQIi", 0, 0, 0, description.ByteSize()) + description.SerializeToString()
            )
            file.write(array.tobytes())


def _read_tensor(file: io.BufferedReader, size: int) -> np.ndarray:
    def take(count: int) -> bytes:
        if not 0 <= count <= size - file.tell():
            raise ValueError(count)
        return file.read(count)

    version, levels = struct.unpack("<IQ", take(12))
    if version != 0:
        raise ValueError(version)
    for _ in range(levels):
        take(*struct.unpack("<Q", take(8)))
    description = framework_pb2.VarType.TensorDesc.FromString(take(struct.unpack("<Ii", take(8))[1]))
    dtype = np.dtype(_KINDS[framework_pb2.VarType.Type.Name(description.data_type)])
    return np.frombuffer(take(math.prod(description.dims) * dtype.itemsize), dtype).reshape(description.dims)
