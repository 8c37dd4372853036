"""Paddle's weights files: tensor after tensor, in the order of their names, which a file does not hold."""

import io
import math
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from paddle.base.proto import framework_pb2

from ..errors import BadInputError, NotConvertibleError
from ..size_limits import require_weights_fit
from ..source import HOW_TO_EXPORT, Source
from ..user_files import named_by, reading, require_contents
from .program import Tensor

_KINDS = {"BOOL": "?", "INT8": "i1", "UINT8": "u1", "INT16": "i2", "INT32": "i4", "INT64": "i8"}
_KINDS |= {"FP16": "f2", "FP32": "f4", "FP64": "f8"}
_TRAINING_STARTS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
"""paddle.save writes a pickle, which we never load."""


def read_weights(source: Source, names: Sequence[str], declared: Sequence[Tensor]) -> dict[str, np.ndarray]:
    """`names` are all that the files should hold; `declared` are the ones that the program reads."""
    files = _files(source, sorted(names)) if names else {}
    for path in files:
        require_contents(path)
    require_weights_fit(source.program, sum(path.stat().st_size for path in files))
    wanted, weights = {x.name: x for x in declared}, {}
    for path, held in files.items():
        arrays = _read_tensors(path, most=len(held) + 1)
        if len(arrays) < len(held):
            raise _foreign(
                path, f"it ends after {len(arrays)} of {len(held)} tensors, so it may be cut short"
            )
        if len(arrays) > len(held):
            raise _foreign(path, f"it holds more tensors than the {len(held)} that are needed")
        for name, array in zip(held, arrays):
            if (x := wanted.get(name)) and not _fits(array, x):
                raise _foreign(path, f"{name} is {array.dtype}{list(array.shape)}, not {x.dtype}{x.shape}")
            weights[name] = array
    return weights


def write_weights(path: Path, weights: Mapping[str, np.ndarray]) -> None:
    kinds = {np.dtype(code): framework_pb2.VarType.Type.Value(name) for name, code in _KINDS.items()}
    with path.open("wb") as file:
        for _, array in sorted(weights.items()):
            description = framework_pb2.VarType.TensorDesc(data_type=kinds[array.dtype], dims=array.shape)
            file.write(
                struct.pack("<IQIi", 0, 0, 0, description.ByteSize()) + description.SerializeToString()
            )
            file.write(array.tobytes())


def _files(source: Source, names: list[str]) -> dict[Path, list[str]]:
    """Each file, with the weights that it holds."""
    if source.weights.exists():
        return {source.weights: names}
    if source.file_per_weight:
        with reading(source.program):
            files = {named_by(source.program, name): [name] for name in names}
            if any(map(Path.exists, files)):
                return files
    if (training := source.weights.with_suffix(".pdparams")).exists():
        raise BadInputError(
            f"{source.weights} is missing, and {training.name} holds training weights. {HOW_TO_EXPORT}"
        )
    raise BadInputError(
        f"{source.weights} is missing, and the program needs {len(names)} weights. Put it beside the program."
    )


def _fits(array: np.ndarray, x: Tensor) -> bool:
    """A quantized model declares INT8 weights as floats, and its scales with fewer axes."""
    shape = x.shape or []
    same = -1 in shape or [n for n in array.shape if n != 1] == [n for n in shape if n != 1]
    return same and array.dtype.name in (x.dtype, "int8")


def _foreign(path: Path, why: str) -> BadInputError:
    return BadInputError(f"{path} does not belong to this program: {why}. Use the files of one export.")


def _read_tensors(path: Path, most: int) -> list[np.ndarray]:
    arrays: list[np.ndarray] = []
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.peek(2).startswith(_TRAINING_STARTS):
            raise BadInputError(f"{path} holds training weights, under another name. {HOW_TO_EXPORT}")
        try:
            while file.tell() < size and len(arrays) < most:
                arrays.append(_read_tensor(file, size, path))
        except (DecodeError, KeyError, ValueError):
            raise BadInputError(
                f"{path} is cut short, or is not a Paddle weights file. Copy it again."
            ) from None
    return arrays


def _read_tensor(file: io.BufferedReader, size: int, path: Path) -> np.ndarray:
    def take(count: int) -> bytes:
        if not 0 <= count <= size - file.tell():
            raise ValueError(count)
        return file.read(count)

    version, levels = struct.unpack("<IQ", take(12))
    if version != 0 or levels > 8:
        raise ValueError(version)
    for _ in range(levels):
        take(*struct.unpack("<Q", take(8)))
    description = framework_pb2.VarType.TensorDesc.FromString(take(struct.unpack("<Ii", take(8))[1]))
    kind = framework_pb2.VarType.Type.Name(description.data_type)
    if not description.IsInitialized() or min(description.dims, default=0) < 0 or len(description.dims) > 32:
        raise ValueError(description)
    if kind.startswith(("BF16", "COMPLEX", "FP8")):
        raise NotConvertibleError(f"{path} holds {kind} weights. Export the model in FP32 or FP16.")
    dtype = np.dtype(_KINDS[kind])
    return np.frombuffer(take(math.prod(description.dims) * dtype.itemsize), dtype).reshape(description.dims)
