"""From the first stage that differs to the tensor, the node, the rewrite and the Paddle op."""

import contextlib
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Paddle2TrtError
from ..folder import EXPORTED, MODEL
from .blame import blame, edits
from .engines import TrialEngines
from .half import LARGEST, Half
from .precision import Remedy, Search
from .reproducer import write_reproducer
from .results import Culprit, Stage, StageResult
from .tracing import NOISE, Reference, Trace, plain, relative_error, trace, twins
from .walk import Walker
from .workbench import Case, Workbench

_NOISE_OF_FP16 = 1e-2
_NOISE_OF_INT8 = 0.1
_NOISE_OF_SAME_GRAPH = 1e-5
_MOST_SHOWN = 200


@dataclass
class Locator:
    bench: Workbench
    case: Case
    stages: dict[Stage, StageResult]
    scratch: Path
    reproducer: Path
    announce: Callable[[str], None]

    def locate(self, stage: Stage) -> Culprit:
        if stage == "export":
            culprit = self._in_export()
        elif stage == "rewrite":
            culprit = self._in_model()
        else:
            culprit = self._in_fp16(stage) or self._in_engine(stage)
        culprit.inputs = self.case.label
        return culprit

    def _in_export(self) -> Culprit:
        bench, model_is_right = self.bench, self.stages["rewrite"].agrees
        if bench.original:
            reference = bench.original.reference(self.case.feeds, bench.exported)
        elif model_is_right:
            reference = Reference.of(MODEL, bench.model, self.case.feeds)
        else:
            return Culprit(stage="export", reason=f"{EXPORTED} differs. To name the op, install Paddle.")
        found = self._trace(bench.exported, reference, NOISE)
        if (tensor := found.first_divergence(NOISE) or _least_right(found)) is None:
            return self._at_output("export", bench.exported)
        culprit = self._culprit("export", found, tensor)
        if not model_is_right and tensor not in bench.model.makers:
            in_model = self._trace(bench.model, reference, self._noise).first_divergence(self._noise)
            culprit.tensor = in_model or tensor
            culprit.node = bench.model.makers[in_model].name if in_model else culprit.node
        return culprit

    def _in_model(self) -> Culprit:
        if culprit := self._in_fp16("fp16"):
            return culprit
        traces = []
        for found, noise in self._traces_of_model():
            if tensor := found.first_divergence(noise):
                return self._culprit("rewrite", found, tensor)
            traces.append(found)
            if found.reference.label == _PRISTINE and (tensor := self._first_edited(found)):
                return self._culprit("rewrite", found, tensor)
        if self._result("rewrite").problems:
            return Culprit(stage="rewrite", reason=" ".join(self._result("rewrite").problems))
        padded = {x.tensor for x in self.bench.report.outputs if x.counts or x.sizes}
        if not padded.intersection(self._wrong_outputs("rewrite", self.bench.model)):
            for found in traces:
                if tensor := _least_right(found):
                    culprit = self._culprit("rewrite", found, tensor)
                    culprit.reason += " No op is far off by itself; this one adds the most."
                    return culprit
        return self._at_output("rewrite", self.bench.model)

    def _traces_of_model(self) -> Iterator[tuple[Trace, float]]:
        """Against ever more distant references. The nearest shows hand edits, inside a lowering too."""
        bench, feeds = self.bench, self.case.feeds
        if self._against_pristine:
            yield self._against_pristine, _NOISE_OF_SAME_GRAPH if self._noise == NOISE else self._noise
        if self.stages["export"].agrees:
            yield (
                self._trace(bench.model, Reference.of(EXPORTED, bench.exported, feeds), self._noise),
                self._noise,
            )
        elif bench.original:
            reference = bench.original.reference(feeds, self._exported)
            yield self._trace(bench.model, reference, self._noise), self._noise

    def _in_fp16(self, stage: Stage) -> Culprit | None:
        """None unless the same graph agrees in FP32."""
        bench, case = self.bench, self.case
        if bench.report.options.precision != "fp16" or bench.model.without_reference():
            return None
        self.announce("Looking for the nodes that FP16 does not suit")
        if (half := next((x for x in self._in_fp32() if bench.agrees(case, x.walker.run)), None)) is None:
            return None
        search, engines = Search(bench, half, case), TrialEngines(bench, self.scratch)
        remedy, proof = search.on_cpu(), "the simulation"
        if self.stages["engine"].alarms and not engines.obstacle:
            if not remedy.kept and bench.accepts(case, engines.run_showing(case)):
                return Culprit(stage="engine", reason=_STALE)
            self.announce("Building an engine that keeps them in FP32")
            remedy = search.on_engine(remedy.kept, partial(engines.agrees_keeping, half, case))
            proof = "a trial engine"
        return self._for_fp16(stage, half, remedy, proof) if remedy.suspects else None

    def _in_fp32(self) -> Iterator[Half]:
        """model.onnx, and then, as FP16 may have spoiled its constants, a new lowering if it has no edits."""
        yield self.bench.half
        if (found := self._against_pristine) and not found.failure and not any(found.errors.values()):
            yield Half.of(self.bench.lower_again("fp32"), self.bench.report.fp32_nodes)

    def _for_fp16(self, stage: Stage, half: Half, remedy: Remedy, proof: str) -> Culprit:
        model = self.bench.model
        for suspect in remedy.suspects:
            suspect.tensor = next(
                (name for name in (f"{suspect.tensor}/fp16", suspect.tensor) if name in model.makers),
                suspect.tensor,
            )
        first = min(remedy.suspects, key=lambda suspect: suspect.problem != "overflow")
        reason = f"{first.node} loses too much accuracy in FP16."
        if first.problem == "overflow":
            reason = (
                f"{first.node} overflows: it reaches {first.largest:.3g}, and FP16 ends at {LARGEST:.0f}."
            )
        outcome = f"With the option, {proof} agrees." if remedy.works else f"Even so, {proof} differs."
        earlier = self.bench.report.options.keep_fp32
        culprit = Culprit(
            stage=stage,
            reason=f"{reason} {outcome}",
            suspects=remedy.suspects,
            keep_fp32=[*earlier, *remedy.kept],
            option=remedy.option(earlier),
            **self._blame(model, first.tensor),
        )
        name = first.tensor if first.tensor in half.walker.makers else plain(first.tensor)
        expected = dict(half.walker.values(self.case.feeds, [name]))[name]
        culprit.reproducer = self._reproduce(model, first.tensor, model.makers, expected)
        return culprit

    def _in_engine(self, stage: Stage) -> Culprit:
        """More outputs change what TensorRT fuses, so the fault can vanish in the engine that shows them."""
        bench, case, engines = self.bench, self.case, TrialEngines(self.bench, self.scratch)
        if stage == "fp16":
            return self._in_model()
        if obstacle := engines.obstacle or bench.model.without_reference():
            return Culprit(
                stage="engine", reason=f"Only the engine differs. It cannot be traced here: {obstacle}."
            )
        self.announce("Building an engine that shows its tensors")
        if bench.accepts(case, engines.run_showing(case)):
            return Culprit(stage="engine", reason=_STALE)
        floats = [x.name for x in bench.model.graph.value_info if x.type.tensor_type.elem_type in (1, 10)]
        names = [name for name in bench.model.makers if name in set(floats)]
        bound, right = bench.tolerances("engine")[0].error, set[str]()
        tensor, expected = None, None
        while names:
            stride = math.ceil(len(names) / _MOST_SHOWN)
            seen = engines.run_showing(case, shown := names[stride - 1 :: stride])
            start, end = 0, len(names)
            for name, want in bench.model.values(case.feeds, shown):
                if relative_error(want, seen[name]) > bound:
                    tensor, expected, end = name, want, names.index(name)
                    break
                right.add(name)
                start = names.index(name) + 1
            names = names[start:end] if stride > 1 else []
        if tensor is None:
            return self._at_output("engine", bench.model)
        return Culprit(
            stage="engine",
            reason=f"{tensor} is the first tensor in which the engine leaves {MODEL}.",
            reproducer=self._reproduce(bench.model, tensor, right, expected),
            **self._blame(bench.model, tensor),
        )

    @cached_property
    def _pristine(self) -> Walker | None:
        with contextlib.suppress(Paddle2TrtError):
            return self.bench.lower_again(self.bench.report.options.precision)
        return None

    @cached_property
    def _against_pristine(self) -> Trace | None:
        if (pristine := self._pristine) is None or pristine.without_reference():
            return None
        self.announce(f"Tracing {MODEL} against {_PRISTINE}")
        model, reference = self.bench.model, Reference.of(_PRISTINE, pristine, self.case.feeds)
        pairs = twins(model, reference)
        for (
            name,
            node,
        ) in model.makers.items():  # A node that was put in between two others stands for the first.
            if (old := pristine.makers.get(name)) and (old.name, old.op_type) == (node.name, node.op_type):
                added = (
                    (x, y) for x, y in zip(node.input, old.input) if x in model.makers and x not in pairs
                )
                pairs.update({x: y for x, y in added if y in reference.names})
        pairs = {name: pairs[name] for name in model.makers if name in pairs}
        anchors = {name for name in pairs if plain(name) in self._exported.makers or name in model.outputs}
        return trace(model, self.case.feeds, reference, pairs, anchors)

    def _first_edited(self, found: Trace) -> str | None:
        """A slight edit, which later ops amplify."""
        changed = (name for name, error in found.errors.items() if error > 1e-7)
        return next((x for x in changed if self._pristine and edits(found.walker, self._pristine, x)), None)

    @property
    def _exported(self) -> Walker:
        return self.bench.exported if (self.bench.folder / EXPORTED).exists() else self.bench.model

    @property
    def _noise(self) -> float:
        report = self.bench.report
        if report.activation_ranges:
            return _NOISE_OF_INT8
        return NOISE if report.options.precision == "fp32" else _NOISE_OF_FP16

    def _trace(self, graph: Walker, reference: Reference, noise: float) -> Trace:
        self.announce(f"Tracing {MODEL if graph is self.bench.model else EXPORTED} against {reference.label}")
        pairs = twins(graph, reference, self.bench.report.outputs)
        return trace(graph, self.case.feeds, reference, pairs, pairs, stop_above=noise)

    def _culprit(self, stage: Stage, found: Trace, tensor: str) -> Culprit:
        graph, twin = found.walker, found.pairs.get(tensor, "")
        expected = dict(found.reference.fetch([twin])).get(twin) if twin else None
        right = {name for name, other in found.errors.items() if name in found.anchors or not other}
        pristine = self._pristine if found.reference.label == _PRISTINE else None
        return Culprit(
            stage=stage,
            reason=found.describe(tensor),
            error=found.error(tensor),
            edits=edits(graph, pristine, tensor) if pristine else [],
            reproducer=self._reproduce(graph, tensor, right, expected),
            **self._blame(graph, tensor, twin),
        )

    def _at_output(self, stage: Stage, graph: Walker) -> Culprit:
        """Between a padded output and the last op before it, no tensor has a counterpart."""
        if (tensor := next(iter(self._wrong_outputs(stage, graph)), None)) not in graph.makers:
            return Culprit(
                stage=stage, reason=" ".join(self._result(stage).problems) or "No tensor diverges."
            )
        assert tensor is not None
        expected = self.case.expected[[x.agrees for x in self._result(stage).outputs].index(False)]
        right = {name for name in graph.makers if plain(name) in self._exported.makers}
        return Culprit(
            stage=stage,
            reason=f"{tensor} is an output, and the first tensor that is known to differ.",
            reproducer=self._reproduce(graph, tensor, right, expected),
            **self._blame(graph, tensor),
        )

    def _wrong_outputs(self, stage: Stage, graph: Walker) -> list[str]:
        names = graph.outputs if stage == "export" else [x.tensor for x in self.bench.report.outputs]
        return [name for name, verdict in zip(names, self._result(stage).outputs) if not verdict]

    def _result(self, stage: Stage) -> Any:
        return next(case for case in self.stages[stage].cases if case.inputs == self.case.label)

    def _blame(self, graph: Walker, tensor: str, twin: str = "") -> dict[str, Any]:
        return blame(graph, tensor, self._exported, self.bench.report.rewrites, twin)

    def _reproduce(self, graph: Walker, tensor: str, right: Collection[str], expected: Any) -> Path:
        expected = None if expected is None else np.asarray(expected)
        return write_reproducer(self.reproducer, graph, self.case.feeds, tensor, right, expected)


def _least_right(found: Trace) -> str | None:
    worst = max(found.errors, key=found.errors.__getitem__, default=None)
    return worst if worst and found.errors[worst] else None


_PRISTINE = f"a new lowering of {EXPORTED}"
_STALE = (
    f"A new engine from {MODEL} agrees, so this one is stale or from another machine. Run `paddle2trt build`."
)
