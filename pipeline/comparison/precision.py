"""The search for the few ops that must stay in FP32 for an FP16 result to agree."""

import bisect
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache

import onnx

from .half import LARGEST, Half, Strain, group
from .results import Suspect
from .workbench import Case, Workbench

Trial = Callable[[Collection[str]], bool]
"""Whether the outputs agree when these groups of nodes stay in FP32."""

_MOST_TO_PRUNE = 12
_PASSING_ON = (
    "Cast",
    "Concat",
    "Flatten",
    "Identity",
    "Reshape",
    "Slice",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
)


@dataclass(frozen=True)
class Remedy:
    kept: list[str]
    """Patterns for --keep-fp32, in the graph's order."""
    suspects: list[Suspect]
    works: bool

    def option(self, earlier: Sequence[str]) -> str:
        return f"--keep-fp32 {shlex.quote(','.join([*earlier, *self.kept]))}"


class Search:
    """Overflow is read off one run in FP32. Ops that lose accuracy are tried worst first."""

    def __init__(self, bench: Workbench, half: Half, case: Case) -> None:
        self._bench, self.half, self._case = bench, half, case
        self._strains = half.strains(case.feeds)
        self._overflowing = list(dict.fromkeys(group(x.node) for x in self._strains if x.largest > LARGEST))
        ranked = sorted(self._strains, key=lambda x: -x.error)
        # A node that cancels large values shows the error, but the nodes before it did the rounding.
        nodes = (node for x in ranked for node in (x.node, *self._sources(x.node)))
        groups = dict.fromkeys(group(node) for node in nodes if node.output[0] in half.narrow)
        self._ranked = [name for name in groups if name not in self._overflowing]

    def simulate(self, kept: Collection[str]) -> bool:
        return self._bench.agrees(self._case, lambda feeds: self.half.run(feeds, kept))

    def on_cpu(self) -> Remedy:
        @cache
        def enough(count: int) -> bool:
            return self.simulate([*self._overflowing, *self._ranked[:count]])

        low, count = 0, 0
        while not enough(count):
            if count >= len(self._ranked):
                return self._remedy(self._overflowing, works=False)
            low, count = count + 1, min(max(2, 2 * count), len(self._ranked))
        count = bisect.bisect_left(range(count), True, low, key=enough)
        kept = self._ranked[:count]
        for name in kept[::-1] if 1 < count <= _MOST_TO_PRUNE else ():
            if self.simulate([*self._overflowing, *(fewer := [x for x in kept if x != name])]):
                kept = fewer
        return self._remedy([*self._overflowing, *kept], works=True)

    def on_engine(self, start: Sequence[str], trial: Trial) -> Remedy:
        """A build takes minutes, so this takes large strides and never goes back."""
        rest = [name for name in (*self._overflowing, *self._ranked) if name not in start]
        counts = sorted({0 if start else 1, *(-(-len(rest) // part) for part in (16, 4, 2, 1))})
        for count in counts:
            if trial(kept := [*start, *rest[:count]]):
                return self._remedy(kept, works=True)
        return self._remedy(start, works=False)

    def _sources(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        makers, found, pending = self.half.walker.makers, {}, list(node.input)
        while pending:
            if (name := pending.pop()) in makers and name not in found:
                found[name] = makers[name]
                pending += makers[name].input[:1] if makers[name].op_type in _PASSING_ON else ()
        return list(found.values())

    def _remedy(self, kept: Collection[str], works: bool) -> Remedy:
        worst: dict[str, Strain] = {}
        for x in self._strains:
            if (name := group(x.node)) in kept and (name not in worst or _is_worse(x, worst[name])):
                worst[name] = x
        suspects = [
            Suspect(
                node=x.node.name,
                tensor=x.node.output[0],
                problem="overflow" if x.largest > LARGEST else "accuracy",
                largest=x.largest,
            )
            for x in worst.values()
        ]
        return Remedy(list(dict.fromkeys([*worst, *kept])), suspects, works)


def _is_worse(x: Strain, earlier: Strain) -> bool:
    """Of an op's nodes, the first to overflow is the one to name."""
    return earlier.largest <= LARGEST and (x.largest > LARGEST or x.error > earlier.error)
