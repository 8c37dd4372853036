"""Runs a list of rewrites over a graph, and finishes the result: outputs, names, types and dead nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from paddle2trt.plugins.targets import OPSET

from .core.builder import Builder
from .core.dims import Dim
from .core.rewrite import Declined, Event, Limit, Rewrite, Settings
from .core.sweep import declare_inputs, sweep
from .core.value import Op, Value
from .padding.markers import PACK, TRIM, is_padded, pack_reference, untrim
from .precision import fp16
from .precision.sensitive import matches, sensitive_nodes
from .precision.weight_rounding import round_filters


@dataclass(frozen=True)
class Output:
    """How one of Paddle's outputs is read from the graph's."""

    tensor: str
    dtype: str
    """Paddle's type, which can be wider than the graph's."""
    counts: str | None = None
    """If set, `tensor` is [B, K, …], and this tensor says how many of each image's K rows are real."""
    sizes: str | None = None
    """If set, `tensor` is padded, and this tensor holds its true shape."""
    when_empty: float | None = None
    """If set, Paddle gives [[when_empty]] in place of no rows."""

    def restore(self, raw: Mapping[str, np.ndarray]) -> np.ndarray:
        array = raw[self.tensor]
        if self.counts:
            array = pack_reference(array, raw[self.counts], self.when_empty)
        if self.sizes:
            array = array[tuple(map(slice, raw[self.sizes]))]
        return array.astype(self.dtype)


@dataclass(frozen=True)
class Rewritten:
    graph: gs.Graph
    outputs: list[Output]
    limits: list[Limit]
    events: list[Event]
    fp32_nodes: list[str]
    """The nodes that an FP16 engine must not narrow."""
    unused_patterns: list[str]
    """Those of `keep_fp32` that match no node."""
    blockers: dict[str, Exception]
    """For each source node that the target still cannot build, the reason."""


def run_rewrites(
    graph: gs.Graph,
    rewrites: Sequence[Rewrite],
    settings: Settings,
    shapes: Mapping[str, Sequence[Dim | None]] | None = None,
) -> Rewritten:
    """A rewritten copy of the graph. `shapes` narrows the inputs' shapes; None is a dynamic dimension."""
    b = Builder(settings, rewrites)
    results = sweep(b, graph, declare_inputs(b, graph, shapes or {}))
    b.origin = "output"
    exposed: dict[str, Value] = {}
    fetched = {value: old.name for old, value in zip(graph.outputs, results)}
    outputs = [_expose(b, old, value, fetched, exposed) for old, value in zip(graph.outputs, results)]
    exposed.update({limit.tensor: flag for limit, flag in b.limits})
    result = _finish(b, exposed)
    limits = [limit for limit, _ in b.limits]
    blockers, pinned = _blockers(b, result), []
    unused = [
        pattern for pattern in settings.keep_fp32 if not any(matches(n, [pattern]) for n in result.nodes)
    ]
    if settings.precision != "fp32" and not blockers:
        pinned = sensitive_nodes(result, b.precise, b.decoders, settings.keep_fp32)
        fp16.keep_finite(result, set(pinned))
        if settings.precision == "fp16":
            round_filters(result, set(pinned))
        # At our opset Q/DQ nodes read FP32 only, so what INT8 leaves in floats stays in FP32 there.
        if settings.target.strongly_typed and settings.precision == "fp16":
            fp16.cast_to_fp16(result, set(pinned))
    return Rewritten(result, outputs, limits, b.events, pinned, unused, blockers)


def _blockers(b: Builder, graph: gs.Graph) -> dict[str, Exception]:
    """Only the first causes: a node that failed because of an earlier one is left out."""
    target, live = b.settings.target, {node.name for node in graph.nodes}
    found: dict[str, Exception] = {}
    spoiled: set[Value] = set()
    for node, op, results in b.emitted:
        if node.name not in live:
            continue
        reason = b.refused.get(op)
        if reason is None and (node.domain == "paddle" or op.type in target.missing_ops):
            reason = Declined(f"{target.name} cannot build {op.type}")
        if reason is None and node.domain not in ("paddle2trt", "paddle") and any(map(is_padded, op.inputs)):
            reason = Declined(f"{op.type} cannot take a size that depends on the inputs' elements")
        if reason and spoiled.isdisjoint(op.inputs):
            found.setdefault(node.name.split("/")[0], reason)
        if reason or not spoiled.isdisjoint(op.inputs):
            spoiled.update(results)
    return found


def _expose(
    b: Builder, old: gs.Tensor, value: Value, fetched: Mapping[Value, str], exposed: dict[str, Value]
) -> Output:
    # Paddle declares some results wrongly, so its word counts only for the FP64 that we narrow.
    found = np.dtype(old.dtype if value.type.dtype is None else value.type.dtype)
    dtype = "float64" if old.dtype == np.float64 and found.kind == "f" else found.name
    if op := value.made_by(PACK):
        exposed[old.name], counts = op.inputs
        name = fetched.get(counts, f"{old.name}.counts")
        exposed[name] = counts
        return Output(old.name, dtype, counts=name, when_empty=op.attrs.get("when_empty"))
    if value.made_by(TRIM):
        padded, sizes = untrim(b, value)
        exposed[old.name] = padded
        shape = [sizes.get(axis, padded.dim(axis)) for axis in range(padded.ndim)]
        exposed[f"{old.name}.sizes"] = b.vector(shape).astype(np.int32)
        return Output(old.name, dtype, sizes=f"{old.name}.sizes")
    exposed[old.name] = value
    return Output(old.name, dtype)


def _finish(b: Builder, exposed: Mapping[str, Value]) -> gs.Graph:
    outputs: list[Value] = []
    for value in exposed.values():
        if value.producer is None or value in outputs:
            value = b.append(Op("Identity", [value], {}, [value.type]))[0]
        outputs.append(value)
    needed, nodes = set(outputs), []
    for node, op, results in reversed(b.emitted):
        if needed.isdisjoint(results):
            node.inputs.clear()
        else:
            nodes.append(node)
            needed.update(results, (x for x in op.inputs if x is not None))
    taken = {*exposed, *(x.tensor.name for x in b.inputs)}
    for value in [*b.inputs, *(x for *_, results in b.emitted for x in results if x in needed)]:
        value.tensor.dtype, value.tensor.shape = value.type.dtype, value.type.shape
        if value.producer and value.tensor.name in taken:
            value.tensor.name = b.unique(value.tensor.name)
    for name, value in zip(exposed, outputs):
        value.tensor.name = name
    for value in (x for _, op, _ in b.emitted for x in op.inputs if x in needed and x.weight):
        if value.weight not in taken:
            value.tensor.name = value.weight
            taken.add(value.weight)
    domains = sorted({node.domain for node in nodes if node.domain})
    return gs.Graph(
        nodes[::-1],
        [x.tensor for x in b.inputs],
        [x.tensor for x in outputs],
        name="paddle2trt",
        opset=OPSET,
        producer_name="paddle2trt",
        import_domains=[onnx.helper.make_opsetid(d, 1 if d else OPSET) for d in ["", *domains]],
    )
