"""A model part of the way through its rewrites, held in memory."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from paddle2trt.rewrites import Rewrite
from paddle2trt.rewrites.runner import Rewritten

from .. import agreement, lowering
from ..arrays import Arrays
from ..conversion import Conversion
from ..cpu import CpuRunner
from ..errors import BadInputError
from ..export.summary import TensorInfo
from ..folder import EXPORTED
from ..onnx_files import read_model, to_model
from ..report import InputRange, Options
from ..samples import generate_feeds
from ..shapes import ShapeSpec
from .blame import blame
from .inputs import first_inputs
from .original import Original
from .results import CaseResult, Comparison, Culprit, LayerError, Sample, StageResult
from .tracing import NOISE, Reference, find_divergence, trace, twins
from .walk import Walker, as_declared


class Study:
    """One model and one set of inputs. Every variant is lowered from the same export."""

    def __init__(
        self,
        model: str | Path,
        options: Options,
        rewrites: Sequence[Rewrite],
        inputs: Arrays | None,
        shapes: Mapping[str, ShapeSpec],
        op_libraries: Sequence[str | Path],
    ) -> None:
        self.options, self.original = options, Original(model, options.edits, op_libraries)
        self._exports: dict[frozenset[str], onnx.ModelProto] = {}
        self._whole = lowering.kept_whole(rewrites)
        self._whole |= set(self.original.model.unsupported(self._whole))
        declared: list[TensorInfo] = self.original.model.summary.inputs
        sample = None if inputs is None else first_inputs(inputs, declared, model)
        job = Conversion(self.original.source, options, shapes, rewrites)
        lowered = job.lower(gs.import_onnx(self.export(rewrites)), declared, sample)
        self.ranges: list[InputRange] = lowered.ranges
        self.feeds = sample or generate_feeds(self.ranges)
        self.rewrites, self.finished = tuple(rewrites), lowered.result

    @cached_property
    def expected(self) -> list[np.ndarray]:
        return self.original.predict(self.feeds)

    def export(self, rewrites: Sequence[Rewrite]) -> onnx.ModelProto:
        """Ops that nothing converts are kept whole too, so that a rewrite can be written for them."""
        if (whole := frozenset(self._whole | lowering.kept_whole(rewrites))) not in self._exports:
            with tempfile.TemporaryDirectory() as folder:
                self.original.model.export(whole, Path(folder, EXPORTED))
                self._exports[whole] = read_model(Path(folder, EXPORTED))
        return self._exports[whole]


@dataclass(frozen=True)
class Variant:
    """The graph after some of the rewrites."""

    study: Study
    applied: tuple[Rewrite, ...]
    known: tuple[Rewrite, ...]
    """These decide what export keeps whole, and their references run the ops that are not yet lowered."""

    @cached_property
    def result(self) -> Rewritten:
        study = self.study
        if self.applied == self.known == study.rewrites:
            return study.finished
        return lowering.rewrite(
            gs.import_onnx(study.export(self.known)), self.applied, study.options, study.ranges
        )

    @cached_property
    def model(self) -> onnx.ModelProto:
        return to_model(self.result.graph)

    @cached_property
    def tolerance(self) -> agreement.Tolerance:
        quantized = any("quantize" in node.op_type.lower() for node in self.model.graph.node)
        return agreement.QUANTIZED if quantized else agreement.FP32

    def compare(self, label: str) -> Comparison:
        study, graph = self.study, self._walker.graph
        raw = CpuRunner(graph, self.known)(as_declared(graph, study.feeds))
        actual = [x.restore(raw) for x in self.result.outputs]
        cut_offs = lowering.find_cut_offs(gs.import_onnx(study.export(self.known)))
        verdicts = agreement.judge_outputs(study.expected, actual, [self.tolerance] * len(actual), cut_offs)
        passed = [limit.problem for limit in self.result.limits if raw[limit.tensor].any()]
        case = CaseResult(inputs="the session's", outputs=verdicts, problems=passed)
        return Comparison(
            reference=study.original.label,
            stages=[StageResult(stage="rewrite", subject=label, cases=[case])],
            remarks=agreement.remarks_on(verdicts),
            sample=Sample(study.feeds, study.expected, actual, verdicts, label),
        )

    def layers(self) -> list[LayerError]:
        pairs = twins(self._walker, self._reference, self.result.outputs)
        return trace(self._walker, self.study.feeds, self._reference, pairs).layers()

    def locate(self) -> Culprit | None:
        """The first op that is wrong by itself, given Paddle's own values as its inputs."""
        found, tensor = find_divergence(
            self._walker, self.study.feeds, self._reference, NOISE, self.result.outputs
        )
        if tensor is None:
            return None
        named = blame(self._walker, tensor, self._exported, self.result.events)
        return Culprit(stage="rewrite", reason=found.describe(tensor), error=found.error(tensor), **named)

    @cached_property
    def _walker(self) -> Walker:
        walker = Walker(self.model.graph, self.known)
        if op := walker.without_reference():
            raise BadInputError(
                f"{op} is not lowered yet, and has no NumPy reference. Give it a rewrite first."
            )
        return walker

    @cached_property
    def _exported(self) -> Walker:
        return Walker(self.study.export(self.known).graph, self.known)

    @cached_property
    def _reference(self) -> Reference:
        return self.study.original.reference(self.study.feeds, self._exported)
