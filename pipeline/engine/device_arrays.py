"""Arrays that are already on the GPU, such as PyTorch's, CuPy's and JAX's."""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import BadInputError
from . import cuda

_DLPACK_CUDA = (2, 13)
_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}


@dataclass(frozen=True)
class DeviceArray:
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype
    owner: Any
    """Keeps the memory alive."""


class _DlTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def as_device_array(name: str, array: Any, stream: cuda.Stream) -> DeviceArray | None:
    """A view that is ready for use on this stream, or None for an array on the host."""
    if isinstance(array, np.ndarray):
        return None
    if hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _DLPACK_CUDA:
        capsule = array.__dlpack__(stream=stream.address)
        found = _DlTensor.from_address(_capsule_pointer(capsule, b"dltensor"))
        if found.code not in _DLPACK_KINDS:
            raise BadInputError(f"The input {name} has a type that the engine does not take. Cast it first.")
        dtype = np.dtype(f"{_DLPACK_KINDS[found.code]}{found.bits // 8}")
        strides = [n * dtype.itemsize for n in found.strides[: found.ndim]] if found.strides else None
        view = DeviceArray(
            (found.data or 0) + found.byte_offset, tuple(found.shape[: found.ndim]), dtype, capsule
        )
    elif (interface := getattr(array, "__cuda_array_interface__", None)) is not None:
        cuda.call("cuStreamSynchronize", c_void_p(interface.get("stream") or cuda.LEGACY_STREAM))
        strides = interface.get("strides")
        view = DeviceArray(
            interface["data"][0], tuple(interface["shape"]), np.dtype(interface["typestr"]), array
        )
    else:
        return None
    dense = [view.dtype.itemsize * int(np.prod(view.shape[axis + 1 :])) for axis in range(len(view.shape))]
    if any(size > 1 and stride != step for size, stride, step in zip(view.shape, strides or dense, dense)):
        raise BadInputError(
            f"The input {name} is on the GPU, and not contiguous. Make a contiguous copy first."
        )
    return view
