"""What a rewrite is, what it may ask, and what it reports."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from paddle2trt.plugins.targets import Target

from .value import Op, Value

if TYPE_CHECKING:
    from .builder import Builder

ANY_OP = "*"
Precision = Literal["fp32", "fp16", "int8"]
NmsMode = Literal["auto", "batched", "batched-static", "efficient", "native"]
FORMS = {
    "native_nms": ("counted", "sorted"),
    "temporal_shift": ("convolution", "slices"),
    "patch_embedding": ("product", "convolution"),
}
"""The lowerings that have several exact forms. The default comes first."""


class Declined(Exception):
    """Raised by a rewrite that matched but cannot be exact. The message says why, for the user."""


class NeedsFixedShapes(Declined):
    """It would work if a dynamic dimension had one size."""


@dataclass(frozen=True)
class Rewrite:
    name: str
    ops: tuple[str, ...]
    """The op types that it looks at. Export keeps each "paddle::" op named here whole."""
    apply: Callable[[Builder, Op], Value | Sequence[Value | None] | None]
    """Gives the values that replace the op's results, or None if the op is not its concern."""
    lowers_to: str
    """A few words for the op table."""
    reference: Callable[..., Any] | None = None
    """The Paddle op in NumPy: operands by position, attributes by name, one result or a tuple."""
    decodes_boxes: bool = False
    """Its nodes stay in FP32 in an FP16 engine, and so does the arithmetic around them."""


@dataclass(frozen=True)
class Settings:
    target: Target
    largest: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The largest shape of each input."""
    precision: Precision = "fp32"
    keep_fp32: Sequence[str] = ()
    """Patterns of node names that stay in FP32, beside those that always do."""
    nms: NmsMode = "auto"
    nms_candidates: int | None = None
    nms_rounds: int | None = None
    forms: Mapping[str, str] = field(default_factory=dict)

    def form(self, lowering: str) -> str:
        return self.forms.get(lowering, FORMS[lowering][0])


@dataclass(frozen=True)
class Event:
    """One thing that a rewrite did, or would not do."""

    kind: Literal["applied", "declined", "note", "warning"]
    rewrite: str
    node: str
    op: str
    text: str = ""


@dataclass(frozen=True)
class Limit:
    """A bound that a lowering relies on. The graph has an output that is nonzero when an input passes it."""

    tensor: str
    problem: str
    option: str
    """The option that raises the bound, or "" if there is none."""
