"""The few calls into the CUDA driver that running an engine takes. The driver comes with every GPU."""

import ctypes
import sys
import weakref
from collections.abc import Callable
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from typing import Any

import numpy as np

from ..errors import BadInputError

LEGACY_STREAM = 1
_NON_BLOCKING, _CAPTURE_THREAD_LOCAL = 1, 1


@cache
def driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


def call(name: str, *args: Any) -> None:
    if status := getattr(driver(), name)(*args):
        text = c_char_p()
        driver().cuGetErrorString(status, byref(text))
        raise BadInputError(f"CUDA failed in {name}: {(text.value or b'unknown error').decode()}.")


def current_context() -> c_void_p:
    """The calling thread's context. If it has none, the first GPU's, which TensorRT and PyTorch use too."""
    context = c_void_p()
    call("cuInit", 0)
    call("cuCtxGetCurrent", byref(context))
    if not context:
        call("cuDevicePrimaryCtxRetain", byref(context), c_int(0))
        call("cuCtxSetCurrent", context)
    return context


def _make(owner: object, create: str, destroy: str, *args: Any) -> c_void_p:
    """A handle that lives as long as its owner."""
    handle = c_void_p()
    call(create, byref(handle), *args)
    weakref.finalize(owner, getattr(driver(), destroy), handle).atexit = False
    return handle


class Buffer:
    """An array in pinned memory, and its twin on the GPU."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._size = c_size_t(int(np.prod(shape)) * dtype.itemsize)
        room = c_size_t(max(self._size.value, 1))  # TensorRT wants an address for an empty tensor too
        self._host = _make(self, "cuMemHostAlloc", "cuMemFreeHost", room, 0)
        self._device = _make(self, "cuMemAlloc_v2", "cuMemFree_v2", room)
        memory = (ctypes.c_byte * self._size.value).from_address(self._host.value or 0)
        self.array = np.ndarray(shape, dtype, memoryview(memory))
        self.address = self._device.value or 0

    def upload(self, stream: "Stream") -> None:
        if self._size.value:
            call("cuMemcpyHtoDAsync_v2", self._device, self._host, self._size, stream.handle)

    def download(self, stream: "Stream") -> None:
        if self._size.value:
            call("cuMemcpyDtoHAsync_v2", self._host, self._device, self._size, stream.handle)


class Stream:
    def __init__(self) -> None:
        self.handle = _make(self, "cuStreamCreate", "cuStreamDestroy_v2", _NON_BLOCKING)
        self.address = self.handle.value or 0

    def wait(self) -> None:
        call("cuStreamSynchronize", self.handle)


class Graph:
    """The work that `enqueue` puts on a stream, recorded so that one call replays it."""

    def __init__(self, stream: Stream, enqueue: Callable[[], None]) -> None:
        recorded = c_void_p()
        call("cuStreamBeginCapture_v2", stream.handle, _CAPTURE_THREAD_LOCAL)
        try:
            enqueue()
        finally:
            call("cuStreamEndCapture", stream.handle, byref(recorded))
        self._stream = stream
        self._handle = _make(self, "cuGraphInstantiateWithFlags", "cuGraphExecDestroy", recorded, c_uint64(0))
        call("cuGraphDestroy", recorded)

    def launch(self) -> None:
        call("cuGraphLaunch", self._handle, self._stream.handle)


class Stopwatch:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._start, self._end = (_make(self, "cuEventCreate", "cuEventDestroy_v2", 0) for _ in range(2))

    def milliseconds(self, enqueue: Callable[[], None]) -> float:
        elapsed = c_float()
        call("cuEventRecord", self._start, self._stream.handle)
        enqueue()
        call("cuEventRecord", self._end, self._stream.handle)
        call("cuEventSynchronize", self._end)
        call("cuEventElapsedTime", byref(elapsed), self._start, self._end)
        return elapsed.value
