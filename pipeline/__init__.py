"""The public Python API. Each subcommand of the command line is one of these functions.

Names load on first use, so that importing this package stays instant.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .commands.bench import Benchmark, bench
    from .commands.build import build
    from .commands.compare import Comparison, compare
    from .commands.convert import convert
    from .commands.doctor import Diagnosis, doctor
    from .commands.inspect import Inspection, inspect
    from .commands.refit import refit
    from .commands.run import RunResult, run
    from .errors import BadInputError, LimitError, MismatchError, NotConvertibleError, Paddle2TrtError
    from .fleet.batch import BatchResult, batch
    from .report import Report
    from .serving import Engine

# ONNX Runtime reports to its maker unless this is set before it loads. Children inherit it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "fleet.batch": ["BatchResult", "batch"],
    "commands.bench": ["Benchmark", "bench"],
    "commands.build": ["build"],
    "commands.compare": ["Comparison", "compare"],
    "commands.convert": ["convert"],
    "commands.doctor": ["Diagnosis", "doctor"],
    "commands.inspect": ["Inspection", "inspect"],
    "commands.refit": ["refit"],
    "commands.run": ["RunResult", "run"],
    "errors": ["BadInputError", "LimitError", "MismatchError", "NotConvertibleError", "Paddle2TrtError"],
    "report": ["Report"],
    "serving": ["Engine"],
}

__all__ = [
    "BadInputError",
    "BatchResult",
    "Benchmark",
    "Comparison",
    "Diagnosis",
    "Engine",
    "Inspection",
    "LimitError",
    "MismatchError",
    "NotConvertibleError",
    "Paddle2TrtError",
    "Report",
    "RunResult",
    "batch",
    "bench",
    "build",
    "compare",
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
