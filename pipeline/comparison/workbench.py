"""A converted folder as it is on disk, with the inputs and the outputs that it is judged on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from paddle2trt.plugins.targets import TARGETS
from paddle2trt.rewrites import Rewrite
from paddle2trt.rewrites.order import REWRITES
from paddle2trt.rewrites.precision import int8

from .. import agreement, lowering
from ..check import tolerance_for
from ..errors import BadInputError
from ..execution import passed_limits
from ..folder import EXPORTED, MODEL
from ..onnx_files import read_graph, read_model, to_model
from ..report import Precision, Report
from .half import Half
from .original import Original
from .results import Stage
from .tolerances import per_output
from .walk import NodeFailed, Walker


@dataclass(frozen=True)
class Case:
    label: str
    feeds: dict[str, np.ndarray]
    expected: list[np.ndarray]


@dataclass
class Workbench:
    folder: Path
    report: Report
    rewrites: Sequence[Rewrite] = REWRITES
    plugins: Sequence[Path] = ()
    original: Original | None = None
    """None where Paddle is not installed."""
    changed_tolerances: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def exported(self) -> Walker:
        return Walker(read_model(self.folder / EXPORTED).graph, self.rewrites)

    @cached_property
    def model(self) -> Walker:
        return Walker(read_model(self.folder / MODEL).graph, self.rewrites)

    @cached_property
    def half(self) -> Half:
        return Half.of(self.model, self.report.fp32_nodes, TARGETS[self.report.options.target].strongly_typed)

    def lower_again(self, precision: Precision) -> Walker:
        """What the rewrites make of exported.onnx. Its tensors are named as in model.onnx."""
        options = self.report.options.model_copy(update={"precision": precision})
        result = lowering.rewrite(
            read_graph(self.folder / EXPORTED), self.rewrites, options, self.report.inputs
        )
        if result.blockers:
            raise BadInputError(f"{lowering.blockers(result)[0]}. Name the op's rewrite with --rewrite.")
        if precision == "int8" and (ranges := self.report.activation_ranges):
            nodes = int8.quantizable(result.graph, set(result.fp32_nodes), TARGETS[options.target])
            int8.insert_qdq(result.graph, [node for node in nodes if node.inputs[0].name in ranges], ranges)
        return Walker(to_model(result.graph).graph, self.rewrites)

    def tolerances(self, stage: Stage) -> list[agreement.Tolerance]:
        """exported.onnx knows nothing of the precision that was asked for."""
        report = self.report
        came_quantized = report.quantized and not report.activation_ranges
        default = agreement.FP32 if stage == "export" and not came_quantized else tolerance_for(report)
        return per_output(default, len(report.outputs), self.changed_tolerances)

    def restore(self, raw: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        try:
            passed_limits(self.report, raw)
            return [x.restore(raw) for x in self.report.outputs]
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise BadInputError(
                f"Its outputs are not those that report.json describes ({error!r})."
            ) from None

    def agrees(self, case: Case, run: Callable[[dict[str, np.ndarray]], Mapping[str, np.ndarray]]) -> bool:
        """Whether a variant of model.onnx runs, and agrees."""
        try:
            return self.accepts(case, run(case.feeds))
        except NodeFailed:
            return False

    def accepts(self, case: Case, raw: Mapping[str, np.ndarray]) -> bool:
        """Whether these outputs of model.onnx, or of a variant of it, agree."""
        try:
            actual = self.restore(raw)
        except BadInputError:
            return False
        verdicts = agreement.judge_outputs(
            case.expected, actual, self.tolerances("rewrite"), self.report.cut_offs
        )
        return all(verdicts) and not passed_limits(self.report, raw)
