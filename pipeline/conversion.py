"""The stages of one conversion. Each reads and writes files in one folder."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import onnx_graphsurgeon as gs

from paddle2trt.plugins.targets import TARGETS
from paddle2trt.rewrites import Rewrite
from paddle2trt.rewrites.order import REWRITES
from paddle2trt.rewrites.precision import int8

from . import folder as files
from . import lowering
from .arrays import numbered, write_arrays
from .calibration import CalibrationData, calibrate, read_batches
from .errors import BadInputError
from .export.onnx_model import OnnxModel
from .export.paddle_model import PaddleModel
from .export.summary import Subject, TensorInfo
from .onnx_files import read_graph, write_graph
from .released import released_shapes
from .report import Options, Reference, Report
from .samples import generate_feeds
from .shapes import ShapeSpec, plan_ranges
from .source import Source
from .versions import installed_versions

Model = PaddleModel | OnnxModel


@dataclass(frozen=True)
class Conversion:
    source: Source
    options: Options
    shapes: Mapping[str, ShapeSpec] = field(default_factory=dict)
    rewrites: Sequence[Rewrite] = REWRITES
    op_libraries: tuple[Path, ...] = ()
    calibration: CalibrationData | None = None
    known_ranges: Mapping[str, float] = field(default_factory=dict)
    """Activation ranges of an earlier calibration, for when there is no data."""

    def open_model(self) -> Model:
        subject = Subject(self.source, self.options.edits, self.op_libraries)
        return OnnxModel(subject) if self.source.program.suffix == ".onnx" else PaddleModel(subject)

    def export(self, model: Model, folder: Path) -> None:
        """Writes exported.onnx."""
        model.export(lowering.kept_whole(self.rewrites), folder / files.EXPORTED)

    def lower(
        self, graph: gs.Graph, inputs: Sequence[TensorInfo], sample: Mapping[str, np.ndarray] | None
    ) -> lowering.Lowered:
        unshaped = [x for x in inputs if x.name not in self.shapes and -1 in x.shape]
        wanted = sample is None and unshaped and not self.shapes
        released, file = released_shapes(self.source.program.parent, unshaped) if wanted else ({}, "")
        plan = partial(plan_ranges, inputs, {**released, **self.shapes}, sample)
        lowered = lowering.lower(graph, self.rewrites, self.options, plan)
        if released:
            lowered.remarks.append(f"The shape of {', '.join(released)} comes from {file}.")
        return lowered

    def rewrite(
        self, folder: Path, inputs: Sequence[TensorInfo], sample: Mapping[str, np.ndarray] | None
    ) -> Report:
        """Reads exported.onnx, and writes model.onnx."""
        exported = read_graph(folder / files.EXPORTED)
        lowered, cut_offs = self.lower(exported, inputs, sample), lowering.find_cut_offs(exported)
        del exported
        gc.collect()  # A graph is full of cycles, and this one holds a copy of the weights.
        result = lowered.result
        lowering.require_buildable(result, TARGETS[self.options.target])
        if result.unused_patterns:
            raise BadInputError(
                f"--keep-fp32 {result.unused_patterns[0]} matches nothing. "
                "Name an op type, or a node or tensor of model.onnx; * and ? are wildcards."
            )
        report = Report(
            model=self.source.label,
            versions=installed_versions(),
            options=self.options,
            inputs=lowered.ranges,
            outputs=result.outputs,
            limits=result.limits,
            rewrites=result.events,
            fp32_nodes=result.fp32_nodes,
            cut_offs=cut_offs,
            quantized=any(node.op == "DequantizeLinear" for node in result.graph.nodes),
            remarks=lowered.remarks,
        )
        if self.options.precision == "int8" and not report.quantized:
            self._quantize(result.graph, report)
        write_graph(result.graph, folder / files.MODEL)
        return report

    def run_reference(
        self, model: Model, folder: Path, report: Report, sample: Mapping[str, np.ndarray] | None
    ) -> None:
        """Writes the check's inputs, and Paddle's outputs for them."""
        feeds = generate_feeds(report.inputs) if sample is None else sample
        outputs, whose = model.predict(feeds)
        write_arrays(folder / files.INPUTS, feeds)
        write_arrays(folder / files.EXPECTED, numbered(outputs))
        report.reference = Reference(source=whose, inputs="generated" if sample is None else "given")

    def _quantize(self, graph: gs.Graph, report: Report) -> None:
        nodes = int8.quantizable(graph, set(report.fp32_nodes), TARGETS[self.options.target])
        tensors = list(dict.fromkeys(node.inputs[0].name for node in nodes))
        if not nodes:
            raise BadInputError(
                "The model has no convolution or linear layer to quantize. Use --precision fp16."
            )
        if self.calibration is not None:
            batches = read_batches(self.calibration, report.inputs)
            report.activation_ranges = calibrate(graph, tensors, batches, self.options.calibrator)
        elif self.known_ranges.keys() >= set(tensors):
            report.activation_ranges = dict(self.known_ranges)
        else:
            raise BadInputError(
                "INT8 for a float model needs real inputs. "
                "Add --calibration with a .npz file or a folder of them."
            )
        int8.insert_qdq(graph, nodes, report.activation_ranges)
        report.quantized = True
