"""The public Python API. Each subcommand of the command line is one of these functions.

Names load on first use, so that importing this package stays instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .commands.build import build
    from .commands.convert import convert
    from .commands.doctor import Diagnosis, doctor
    from .commands.inspect import Inspection, inspect
    from .commands.refit import refit
    from .commands.run import RunResult, run
    from .errors import BadInputError, LimitError, MismatchError, NotConvertibleError, Paddle2TrtError
    from .report import Report

_HOMES = {
    "commands.build": ["build"],
    "commands.convert": ["convert"],
    "commands.doctor": ["Diagnosis", "doctor"],
    "commands.inspect": ["Inspection", "inspect"],
    "commands.refit": ["refit"],
    "commands.run": ["RunResult", "run"],
    "errors": ["BadInputError", "LimitError", "MismatchError", "NotConvertibleError", "Paddle2TrtError"],
    "report": ["Report"],
}

__all__ = [
    "BadInputError",
    "Diagnosis",
    "Inspection",
    "LimitError",
    "MismatchError",
    "NotConvertibleError",
    "Paddle2TrtError",
    "Report",
    "RunResult",
    "build",
    "convert",
    "doctor",
    "inspect",
    "refit",
    "run",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
