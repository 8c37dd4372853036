"""doctor: what is installed, and what this machine can do with it."""

import platform
from collections.abc import Callable
from importlib.util import find_spec

from pydantic import BaseModel

from paddle2trt.plugins.targets import TARGETS, Target

from ..engine import machine
from ..errors import BadInputError, install_hint
from ..versions import installed_versions


class Diagnosis(BaseModel):
    python: str
    versions: dict[str, str]
    gpu: str | None
    default_target: str
    cannot_export: str | None
    """Why Paddle models cannot be read here, or None if they can."""
    cannot_build: dict[str, str | None]
    """The same for building each target."""
    cannot_run: str | None
    """The same for running an engine of the default target."""


def doctor() -> Diagnosis:
    """A TensorRT that does not load is a finding here, and no error."""
    try:
        default = machine.default_target()
    except BadInputError:
        default = TARGETS["rtx"]
    card = machine.gpu()
    missing = next((module for module in ("paddle", "paddle2onnx") if find_spec(module) is None), None)
    return Diagnosis(
        python=platform.python_version(),
        versions=installed_versions(),
        gpu=card.name if card else None,
        default_target=default.name,
        cannot_export=missing and f"{missing} is not installed. {install_hint(missing)}",
        cannot_build={name: _obstacle(machine.why_cannot_build, target) for name, target in TARGETS.items()},
        cannot_run=_obstacle(machine.why_cannot_run, default),
    )


def _obstacle(ask: Callable[[Target], str | None], target: Target) -> str | None:
    try:
        return ask(target)
    except BadInputError as error:
        return " ".join(str(error).split())
