"""Graph to graph: no files, no Paddle, no TensorRT. These names are all that a rewrite of your own needs."""

from .core.builder import Builder
from .core.rewrite import Declined, Rewrite
from .core.value import Op, Value

__all__ = ["Builder", "Declined", "Op", "Rewrite", "Value"]
