"""Graph to graph: no files, no Paddle, no TensorRT. These names are all that a rewrite of your own needs."""

import os

from .core.builder import Builder
from .core.rewrite import Declined, Rewrite
from .core.value import Op, Value

# ONNX Runtime, which folding loads when it first needs it, reports to its maker unless this is set.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["Builder", "Declined", "Op", "Rewrite", "Value"]
