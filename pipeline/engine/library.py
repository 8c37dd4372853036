"""Loading TensorRT or TensorRT-RTX, which share one API."""

import ctypes
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import BadInputError


@dataclass(frozen=True)
class Library:
    trt: Any
    logger: Any
    errors: list[str]
    """What TensorRT logged as errors. It reports most failures only there."""

    def take_errors(self) -> str:
        text = "\n  ".join(dict.fromkeys(self.errors[:4]))
        self.errors.clear()
        return text


def version(module: str) -> str:
    return import_module(module).__version__


@cache
def load(module: str) -> Library:
    trt: Any = import_module(module)
    errors: list[str] = []
    error, warning = int(trt.ILogger.ERROR), int(trt.ILogger.WARNING)  # it still logs as Python shuts down

    class Logger(trt.ILogger):
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= error:
                errors.append(message.strip())
            if int(severity) <= warning:
                print(f"[TensorRT] {message}", flush=True)

    logger = Logger()
    trt.init_libnvinfer_plugins(logger, "")
    return Library(trt, logger, errors)


@cache
def load_plugins(module: str, path: Path) -> None:
    """Older plugins register themselves as they load. Newer ones offer getCreators, which TensorRT calls."""
    trt = load(module).trt
    try:
        library = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
    except OSError as error:
        raise BadInputError(
            f"Cannot load the plugin library {path}: {error}. Build it for this TensorRT."
        ) from None
    if hasattr(library, "getCreators") or hasattr(library, "getPluginCreators"):  # the second is 8.6's
        trt.get_plugin_registry().load_library(str(path))
