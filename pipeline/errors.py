"""The failures that a user can act on. Each message names the cause and the fix."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .report import Report

_EXTRAS = {
    "paddle": "paddle",
    "paddle2onnx": "paddle",
    "tensorrt": "gpu",
    "tensorrt_rtx": "rtx",
    "ray": "ray",
}


class Paddle2TrtError(Exception):
    exit_status = 2


class BadInputError(Paddle2TrtError):
    """A file, an option or the installation is not what the command needs."""


class NotConvertibleError(Paddle2TrtError):
    """The model is sound, but this target cannot have it."""

    exit_status = 3


class MismatchError(Paddle2TrtError):
    """The result differs from Paddle's. The folder is written all the same, for debugging."""

    exit_status = 1

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report


class LimitError(Paddle2TrtError):
    """An input passed a bound that the graph relies on, so the outputs may differ from Paddle's."""

    exit_status = 1


def install_hint(module: str) -> str:
    return f"In paddle2trt's source folder, run: pip install '.[{_EXTRAS[module]}]'"


def require(module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise BadInputError(f"{purpose} needs {module}, which is not installed. {install_hint(module)}")
