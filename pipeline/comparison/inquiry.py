"""What the searches for a culprit share: one set of inputs, the references, and how to report a tensor."""

import contextlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Paddle2TrtError
from ..folder import EXPORTED, MODEL
from .blame import blame, edits
from .reproducer import write_reproducer
from .results import CaseResult, Culprit, Stage, StageResult
from .tracing import Reference, Trace, find_divergence, plain, trace, twins
from .walk import Walker
from .workbench import Case, Workbench

_PRISTINE = f"a new lowering of {EXPORTED}"


@dataclass
class Inquiry:
    bench: Workbench
    case: Case
    stages: dict[Stage, StageResult]
    reproducer: Path
    announce: Callable[[str], None]

    def result(self, stage: Stage) -> CaseResult:
        return next(case for case in self.stages[stage].cases if case.inputs == self.case.label)

    @property
    def exported(self) -> Walker:
        """model.onnx stands in, for a folder that was copied without it."""
        return self.bench.exported if (self.bench.folder / EXPORTED).exists() else self.bench.model

    @cached_property
    def pristine(self) -> Walker | None:
        with contextlib.suppress(Paddle2TrtError):
            return self.bench.lower_again(self.bench.report.options.precision)
        return None

    @cached_property
    def against_pristine(self) -> Trace | None:
        """This shows hand edits, inside a lowering too, where no other reference has tensors."""
        if (pristine := self.pristine) is None or pristine.without_reference():
            return None
        self.announce(f"Tracing {MODEL} against {_PRISTINE}")
        model, reference = self.bench.model, Reference.of(_PRISTINE, pristine, self.case.feeds)
        pairs = twins(model, reference)
        # A tensor that was put in before a node stands for the one that the node used to read.
        for name, node in model.makers.items():
            if (old := pristine.makers.get(name)) and (old.name, old.op_type) == (node.name, node.op_type):
                added = (
                    (x, y) for x, y in zip(node.input, old.input) if x in model.makers and x not in pairs
                )
                pairs.update({x: y for x, y in added if y in reference.names})
        pairs = {name: pairs[name] for name in model.makers if name in pairs}
        anchors = {name for name in pairs if plain(name) in self.exported.makers or name in model.outputs}
        return trace(model, self.case.feeds, reference, pairs, anchors)

    def trace(self, graph: Walker, reference: Reference, noise: float) -> tuple[Trace, str | None]:
        self.announce(f"Tracing {MODEL if graph is self.bench.model else EXPORTED} against {reference.label}")
        return find_divergence(graph, self.case.feeds, reference, noise, self.bench.report.outputs)

    def culprit(self, stage: Stage, found: Trace, tensor: str) -> Culprit:
        graph, twin = found.walker, found.pairs.get(tensor, "")
        expected = dict(found.reference.fetch([twin])).get(twin) if twin else None
        right = {name for name, error in found.errors.items() if name in found.anchors or not error}
        pristine = self.pristine if found.reference.label == _PRISTINE else None
        return Culprit(
            stage=stage,
            reason=found.describe(tensor),
            error=found.error(tensor),
            edits=edits(graph, pristine, tensor) if pristine else [],
            reproducer=self.reproduce(graph, tensor, right, expected),
            **self.blame(graph, tensor, twin),
        )

    def at_output(self, stage: Stage, graph: Walker) -> Culprit:
        """Between a padded output and the last op before it, no tensor has a counterpart."""
        result = self.result(stage)
        names = graph.outputs if stage == "export" else [x.tensor for x in self.bench.report.outputs]
        n = next((n for n, verdict in enumerate(result.outputs) if not verdict), None)
        if n is None or names[n] not in graph.makers:
            return Culprit(stage=stage, reason=" ".join(result.problems) or "No tensor diverges.")
        right = {name for name in graph.makers if plain(name) in self.exported.makers}
        return Culprit(
            stage=stage,
            reason=f"{names[n]} is an output, and the first tensor that is known to differ.",
            reproducer=self.reproduce(graph, names[n], right, self.case.expected[n]),
            **self.blame(graph, names[n]),
        )

    def blame(self, graph: Walker, tensor: str, twin: str = "") -> dict[str, Any]:
        return blame(graph, tensor, self.exported, self.bench.report.rewrites, twin)

    def reproduce(self, graph: Walker, tensor: str, right: Collection[str], expected: Any) -> Path:
        expected = None if expected is None else np.asarray(expected)
        return write_reproducer(self.reproducer, graph, self.case.feeds, tensor, right, expected)
