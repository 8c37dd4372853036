"""The one door through which ops enter a graph: each is inferred, folded or rewritten on its way in."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from paddle2trt.plugins.targets import OPSET

from . import dims
from .folding import RANDOM, fold, fold_symbols
from .inference import infer
from .rewrite import ANY_OP, Declined, Event, Rewrite, Settings
from .shortcuts import shortcut
from .value import Op, Type, UnknownType, Value

if TYPE_CHECKING:
    from .builder import Builder

MAX_FOLDED_BYTES = 8_000_000_000
_MOST_SYMBOLS = 16
_LARGEST_SHARED_CONSTANT = 64


class Emitter:
    def __init__(self, settings: Settings, rewrites: Sequence[Rewrite] = ()) -> None:
        self.settings = settings
        self.inputs: list[Value] = []
        self.emitted: list[tuple[gs.Node, Op, list[Value]]] = []
        self.events: list[Event] = []
        self.origin = ""
        """The name of the source node at hand. Every node made for it is named after it."""
        self.refused: dict[Op, Exception] = {}
        """Why an op stayed as it was, though a rewrite had to change it."""
        self.decoders: set[str] = set()
        self.precise: set[str] = set()
        self.depth = 0
        """How many of the rewrites at hand are unrolling the block that holds the source node."""
        self.turns = 0
        """How many turns of all loops have been unrolled."""
        self._folded_bytes = 0
        self._in_fp32 = False
        self._active: list[tuple[Rewrite, Op]] = []
        self._rewrites = list(rewrites)
        self._by_type: dict[str, list[Rewrite]] = {}
        self._known: dict[Hashable, list[Value]] = {}
        self._names: Counter[str] = Counter()
        self._symbols = itertools.count()
        self.waiting: defaultdict[Value, int] = defaultdict(int)
        """How many source nodes have yet to read each value."""

    def input(self, name: str, dtype: Any, shape: Sequence[dims.Dim | None]) -> Value:
        self.inputs.append(
            self._variable(self.unique(name), Type(np.dtype(dtype), tuple(shape)), varies=True)
        )
        return self.inputs[-1]

    def constant(self, data: Any, dtype: Any = None, weight: str | None = None) -> Value:
        array = np.asarray(data, dtype)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        shared = weight is None and array.size <= _LARGEST_SHARED_CONSTANT
        key = (array.dtype, array.shape, array.tobytes()) if shared else None
        if key in self._known:
            return self._known[key][0]
        tensor = gs.Constant(self.unique(f"{weight}/weight" if weight else "constant"), array)
        value = Value(cast("Builder", self), tensor, Type(array.dtype, array.shape), array, weight=weight)
        if shared:
            self._known[key] = [value]
        return value

    def op(self, kind: str, *inputs: Value | None, **attrs: Any) -> Value:
        """Add a standard op with one result."""
        return self.emit(Op(kind, list(inputs), attrs))[0]

    def emit(self, op: Op, count: int = 1) -> list[Value]:
        """Add any op. A standard one needs its `count` of results; another one, `op.results`."""
        key = None if op.type in RANDOM else (op.type, count, *op.inputs, _freeze(op.attrs))
        if key not in self._known:
            results = self._simplify(op, count) or self._rewrite(op) or self.append(op)
            if key is None:
                return results
            self._known[key] = results
        return self._known[key]

    def append(self, op: Op, symbols: np.ndarray | None = None) -> list[Value]:
        """Add an op as it is, past all rewrites."""
        domain, _, kind = op.type.rpartition("::")
        name = self.unique(
            "/".join([self.origin, *(r.name for r, _ in self._active[self.depth :][:1]), kind])
        )
        varies = op.type in RANDOM or (
            op.type not in ("Shape", "Size") and any(x is not None and x.varies for x in op.inputs)
        )
        if symbols is None and _holds_sizes(op.results[0]):
            symbols = fold_symbols(op)
        results = [
            self._variable(self.unique(f"{name}:{n}"), result, varies, symbols)
            for n, result in enumerate(op.results)
        ]
        for result in results:
            result.producer = op
        attrs = {k: gs.Constant(k, v) if isinstance(v, np.ndarray) else v for k, v in op.attrs.items()}
        inputs = [gs.Variable.empty() if x is None else x.tensor for x in op.inputs]
        node = gs.Node(kind, name, attrs, inputs, [r.tensor for r in results], domain=domain or None)
        self.emitted.append((node, op, results))
        if self._in_fp32:
            self.precise.add(name)
        if any(rewrite.decodes_boxes for rewrite, _ in self._active):
            self.decoders.add(name)
        return results

    @contextlib.contextmanager
    def in_fp32(self) -> Iterator[None]:
        """The nodes added inside stay in FP32 in an FP16 engine."""
        outer, self._in_fp32 = self._in_fp32, True
        try:
            yield
        finally:
            self._in_fp32 = outer

    @contextlib.contextmanager
    def in_block(self) -> Iterator[None]:
        """Inside, source nodes come from another graph: the model, or the body of a loop or branch."""
        outer = self.origin, self.depth
        self.depth = len(self._active)
        try:
            yield
        finally:
            self.origin, self.depth = outer

    @contextlib.contextmanager
    def in_place_of(self, x: Value) -> Iterator[None]:
        """The nodes added inside are named after the source node that made `x`."""
        outer, self.origin = self.origin, x.tensor.inputs[0].name.split("/")[0]
        try:
            yield
        finally:
            self.origin = outer

    def unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else self.unique(f"{name}~{self._names[name] - 1}")

    def note(self, text: str) -> None:
        """Tell the user why the rewrite at hand chose what it did."""
        self._record("note", *self._active[-1], text)

    def warn(self, text: str) -> None:
        """Tell the user how the result can differ from Paddle's."""
        self._record("warning", *self._active[-1], text)

    def _simplify(self, op: Op, count: int) -> list[Value] | None:
        if not onnx.defs.has(op.type, OPSET, ""):
            return None
        op.results = infer(op, count)
        if (arrays := fold(op)) is not None:
            self._folded_bytes += sum(array.nbytes for array in arrays if array.base is None)
            if self._folded_bytes > MAX_FOLDED_BYTES:
                raise dims.ShapeError(f"its constants pass {MAX_FOLDED_BYTES / 1e9:g} GB, which is the limit")
            weight = next((x.weight for x in op.inputs if x is not None and x.weight), None)
            return [self.constant(array, weight=weight) for array in arrays]
        if count > 1 or not op.inputs:
            return None
        if (simpler := shortcut(op)) is not None:
            return [simpler]
        symbols = fold_symbols(op) if _holds_sizes(op.results[0]) else None
        if symbols is not None and all(isinstance(n, int) for n in symbols.flat):
            return [self.constant(symbols, op.results[0].dtype)]
        return None

    def _rewrite(self, op: Op) -> list[Value] | None:
        if op.type not in self._by_type:
            self._by_type[op.type] = [r for r in self._rewrites if op.type in r.ops or ANY_OP in r.ops]
        for rewrite in self._by_type[op.type]:
            self._active.append((rewrite, op))
            try:
                results = rewrite.apply(cast("Builder", self), op)
            except (Declined, UnknownType) as reason:
                self._record("declined", rewrite, op, str(reason))
                self.refused.setdefault(op, reason)
                continue
            finally:
                self._active.pop()
            if results is not None:
                if "::" in op.type or len(self._active) == self.depth:
                    self._record("applied", rewrite, op)
                return [results] if isinstance(results, Value) else cast(list[Value], list(results))
        return None

    def _record(self, kind: Any, rewrite: Rewrite, op: Op, text: str = "") -> None:
        self.events.append(Event(kind, rewrite.name, self.origin, op.type, text))

    def _variable(self, name: str, found: Type, varies: bool, symbols: np.ndarray | None = None) -> Value:
        shape = None if found.shape is None else tuple(map(self._spelled, found.shape))
        value = Value(cast("Builder", self), gs.Variable(name), Type(found.dtype, shape), varies=varies)
        if _holds_sizes(value.type):
            symbols = np.full(dims.static(shape) or (), None) if symbols is None else symbols
            value.symbols = np.array([*map(self._spelled, symbols.flat)], object).reshape(symbols.shape)
        return value

    def _spelled(self, dim: dims.Dim | None) -> dims.Dim:
        return f"n{next(self._symbols)}" if dim is None else dim


def _holds_sizes(found: Type) -> bool:
    if found.dtype is None or found.dtype.kind != "i" or found.shape is None:
        return False
    return all(isinstance(dim, int) for dim in found.shape) and math.prod(found.shape) <= _MOST_SYMBOLS  # type: ignore[arg-type]


def _freeze(attribute: Any) -> Hashable:
    if isinstance(attribute, dict):
        return tuple((name, _freeze(item)) for name, item in sorted(attribute.items()))
    if isinstance(attribute, list):
        return tuple(map(_freeze, attribute))
    if isinstance(attribute, np.ndarray):
        return attribute.dtype, attribute.shape, attribute.tobytes()
    return object() if isinstance(attribute, gs.Graph) else attribute
