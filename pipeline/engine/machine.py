"""What this machine can build and run."""

import ctypes
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from paddle2trt.plugins.targets import TARGETS, Target, target_of

from ..errors import BadInputError, install_hint
from ..worker import Crash, worker_for
from . import cuda

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: tuple[int, int]


@cache
def gpu() -> Gpu | None:
    """The first GPU that the CUDA driver shows."""
    try:
        driver = cuda.driver()
    except OSError:
        return None
    name, major, minor = ctypes.create_string_buffer(256), ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0):
        return None
    driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, 0)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, 0)
    return Gpu(name.value.decode(), (major.value, minor.value))


@cache
def tensorrt_version(module: str) -> str | None:
    if find_spec(module) is None:
        return None
    try:
        return worker_for(module).call("engine.library:version", module)
    except Crash as crash:
        raise BadInputError(
            f"{module} is installed, but does not load: {crash}\n{install_hint(module)}"
        ) from None


def default_target() -> Target:
    version = tensorrt_version("tensorrt") if gpu() else None
    return (target_of("tensorrt", version) if version else None) or TARGETS["rtx"]


def find_target(name: str | None) -> Target:
    if name is not None and name not in TARGETS:
        raise BadInputError(f"There is no target {name}. Choose from {', '.join(TARGETS)}.")
    return default_target() if name is None else TARGETS[name]


def why_cannot_build(target: Target, refittable: bool = False) -> str | None:
    if refittable and gpu() is None:
        return f"a refittable {target.name} engine builds on a GPU, and this machine has none"
    if not target.builds_without_gpu and gpu() is None:
        return f"{target.name} builds on a GPU, and this machine has none"
    if (version := tensorrt_version(target.module)) is None:
        return f"{target.module} is not installed. {install_hint(target.module)}"
    if target_of(target.module, version) is not target:
        return f"the target is {target.name}, and this machine has TensorRT {version}"
    return None


def why_cannot_run(target: Target) -> str | None:
    if (card := gpu()) is None:
        return "this machine has no GPU"
    if target.capabilities and card.capability not in target.capabilities:
        return f"{target.name} engines do not run on the {card.name}"
    if tensorrt_version(target.module) is None:
        return f"{target.module} is not installed. {install_hint(target.module)}"
    return None
