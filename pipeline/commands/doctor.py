"""doctor: what is installed, and what this machine can do with it."""

import platform
from importlib.util import find_spec

from pydantic import BaseModel

from paddle2trt.plugins.targets import TARGETS

from ..engine import machine
from ..errors import install_hint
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
    card, default = machine.gpu(), machine.default_target()
    missing = next((module for module in ("paddle", "paddle2onnx") if find_spec(module) is None), None)
    return Diagnosis(
        python=platform.python_version(),
        versions=installed_versions(),
        gpu=card.name if card else None,
        default_target=default.name,
        cannot_export=missing and f"{missing} is not installed. {install_hint(missing)}",
        cannot_build={name: machine.why_cannot_build(target) for name, target in TARGETS.items()},
        cannot_run=machine.why_cannot_run(default),
    )
