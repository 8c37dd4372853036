"""A graph's tensors against those of the same names in a reference, and the first that diverges."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeGuard

import numpy as np

from paddle2trt.rewrites.runner import Output

from .results import LayerError
from .walk import Compute, NodeFailed, Walker

NOISE = 1e-4
"""The error that one op may add in FP32, as a share of its result's largest magnitude."""
_SENTINEL = 1e30
"""Larger values stand for "no score", and would hide every error if they set the scale."""


@dataclass(frozen=True)
class Reference:
    label: str
    names: Collection[str]
    fetch: Callable[[Sequence[str]], Iterator[tuple[str, Any]]]
    """Gives these tensors bit by bit, so that few are held at once."""

    @classmethod
    def of(cls, label: str, walker: Walker, feeds: Mapping[str, np.ndarray]) -> "Reference":
        return cls(
            label, {*walker.makers, *walker.weights, *feeds}, lambda names: walker.values(feeds, names)
        )


@dataclass
class Trace:
    walker: Walker
    reference: Reference
    pairs: dict[str, str]
    """For each tensor that has a counterpart in the reference, its name."""
    anchors: Collection[str]
    errors: dict[str, float] = field(default_factory=dict)
    """In the graph's order."""
    failure: NodeFailed | None = None

    def first_divergence(self, noise: float) -> str | None:
        """A tensor between two anchors counts only if the next anchor shows its error."""
        wrong = [name for name, error in self.errors.items() if error > noise and name in self.anchors]
        if self.failure:
            wrong.append(self.failure.node.output[0])
        causes = set(wrong)
        for name in wrong[:50]:
            inside = (x for node in self.walker.cone(name, self.anchors)[:-1] for x in node.output)
            causes.update(x for x in inside if x not in self.anchors and self.errors.get(x, 0) > noise / 100)
        return next((name for name in self.walker.makers if name in causes), None)

    def error(self, tensor: str) -> float | None:
        return error if (error := self.errors.get(tensor, math.inf)) < math.inf else None

    def describe(self, tensor: str) -> str:
        if tensor not in self.errors:
            return str(self.failure)
        if (error := self.error(tensor)) is None:
            return f"Against {self.reference.label}, {tensor} has another shape, or NaN or infinity."
        return f"Against {self.reference.label}, {tensor} has a relative error of {error:.3g}."

    def layers(self) -> list[LayerError]:
        return [LayerError(tensor=name, error=self.error(name)) for name in self.errors]


def plain(name: str) -> str:
    """A tensor's name before the graph was cast to FP16."""
    return name.removesuffix("/fp16")


def twins(walker: Walker, reference: Reference, padded: Sequence[Output] = ()) -> dict[str, str]:
    """The tensors that have the same name, and so the same meaning, on both sides."""
    unlike = {x.tensor for x in padded if x.counts or x.sizes}
    pairs = {name: name if name in reference.names else plain(name) for name in walker.makers}
    return {name: twin for name, twin in pairs.items() if twin in reference.names and twin not in unlike}


def trace(
    walker: Walker,
    feeds: Mapping[str, np.ndarray],
    reference: Reference,
    pairs: dict[str, str],
    anchors: Collection[str] = (),
    *,
    stop_above: float = math.inf,
    compute: Compute | None = None,
) -> Trace:
    """Once measured, an anchor takes the reference's value, so that each op answers for its own error.

    Without that, rounding piles up along the graph, and flips near-ties long before the true fault.
    """
    found = Trace(walker, reference, pairs, anchors)
    last_reader = {twin: name for name, twin in pairs.items()}
    coming, ready = reference.fetch(list(last_reader)), dict[str, Any]()
    steps = walker.walk(feeds, compute)
    while True:
        try:
            _, results = next(steps)
        except StopIteration:
            return found
        except NodeFailed as failure:
            found.failure = failure
            return found
        for name, got in results.items():
            if (twin := pairs.get(name)) is None:
                continue
            while twin not in ready and (item := next(coming, None)):
                ready[item[0]] = item[1]
            want = ready.pop(twin, None) if last_reader[twin] == name else ready.get(twin)
            if not (_is_array(want) and _is_array(got)):
                continue
            found.errors[name] = relative_error(want, got)
            if name in anchors and found.errors[name] > stop_above:
                return found
            if name in anchors and found.errors[name]:
                with np.errstate(all="ignore"):
                    results[name] = np.asarray(want).astype(got.dtype, copy=False)


def find_divergence(
    walker: Walker,
    feeds: Mapping[str, np.ndarray],
    reference: Reference,
    noise: float,
    outputs: Sequence[Output],
) -> tuple[Trace, str | None]:
    """The first op that is wrong by itself. A long sum can pass the noise, so a clear fault goes first."""
    pairs = twins(walker, reference, outputs)
    found = trace(walker, feeds, reference, pairs, pairs, stop_above=10 * noise)
    return found, found.first_divergence(10 * noise) or found.first_divergence(noise)


def relative_error(want: np.ndarray, got: np.ndarray) -> float:
    """As a share of the largest magnitude; for integers, the share of places that differ."""
    if want.shape != got.shape:
        return 0 if want.size == got.size == 1 and want.item() == got.item() else math.inf
    if (same := want == got).all():
        return 0
    if want.dtype.kind != "f":
        return float(1 - same.mean())
    with np.errstate(all="ignore"):
        want, got = np.asarray(want, np.float32), np.asarray(got, np.float32)
        error, largest = np.abs(want - got).max(), np.abs(want).max()
        if not largest < _SENTINEL or not np.isfinite(error):
            usual = np.abs(want) < _SENTINEL
            if not np.allclose(got[~usual], want[~usual], rtol=1e-3, equal_nan=True):
                return math.inf
            error, largest = np.abs(want - got)[usual].max(initial=0), np.abs(want[usual]).max(initial=0)
        return float(error and error / (largest or error)) if np.isfinite(error) else math.inf


def _is_array(x: Any) -> TypeGuard[np.ndarray]:
    return isinstance(x, np.ndarray | np.generic)
