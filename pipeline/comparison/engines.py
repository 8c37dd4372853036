"""Trial engines, for faults that show only on the GPU."""

import contextlib
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx_graphsurgeon as gs

from paddle2trt.plugins.targets import TARGETS
from paddle2trt.rewrites.precision import fp16

from ..engine import machine
from ..engine.stage import build_engine, run_engine
from ..folder import MODEL
from ..onnx_files import read_graph, read_model, write_graph
from ..report import Report
from .half import Half
from .workbench import Case, Workbench

STALE = f"A new engine from {MODEL} agrees, so this one is stale or foreign. Run `paddle2trt build`."


class TrialEngines:
    def __init__(self, bench: Workbench, scratch: Path) -> None:
        self._bench, self._scratch = bench, scratch
        self._target = TARGETS[bench.report.options.target]

    @property
    def obstacle(self) -> str | None:
        return machine.why_cannot_run(self._target) or machine.why_cannot_build(self._target)

    def agrees_keeping(self, half: Half, case: Case, kept: Collection[str]) -> bool:
        return self._bench.accepts(case, self._run(self.build_keeping(half, kept), case))

    def run_showing(self, case: Case, tensors: Sequence[str] = ()) -> Mapping[str, np.ndarray]:
        return self._run(self.build_showing(tensors), case)

    def build_keeping(self, half: Half, kept: Collection[str]) -> Report:
        """An FP16 engine in which these groups of nodes stay in FP32."""
        model = read_model(self._bench.folder / MODEL)
        model.graph.CopyFrom(half.walker.graph)
        graph, narrow = gs.import_onnx(model), half.narrowed(set(kept))
        pinned = {
            node.name for node in graph.nodes if node.op != "Shape" and node.outputs[0].name not in narrow
        }
        fp16.keep_finite(graph, pinned)
        if self._target.strongly_typed:
            for name, tensor in graph.tensors().items():  # The casts that follow take these names anew.
                tensor.name = name.replace("/fp16", "/widened")
            fp16.cast_to_fp16(graph, pinned)
        return self._build(graph, sorted(pinned))

    def build_showing(self, tensors: Sequence[str]) -> Report:
        """The engine of model.onnx, with these tensors as outputs too."""
        graph = read_graph(self._bench.folder / MODEL)
        known, taken = graph.tensors(), {x.name for x in graph.outputs}
        graph.outputs = [*graph.outputs, *(known[name] for name in tensors if name not in taken)]
        return self._build(graph, self._bench.report.fp32_nodes)

    def _build(self, graph: gs.Graph, pinned: list[str]) -> Report:
        report = self._bench.report.model_copy(update={"fp32_nodes": pinned})
        write_graph(graph, self._scratch / MODEL)
        build_engine(self._scratch, report, self._bench.plugins)
        return report

    def _run(self, report: Report, case: Case) -> Mapping[str, np.ndarray]:
        return run_engine(self._scratch, report, case.feeds, self._bench.plugins)


@contextlib.contextmanager
def trial_engines(bench: Workbench) -> Iterator[TrialEngines]:
    with tempfile.TemporaryDirectory() as scratch:
        yield TrialEngines(bench, Path(scratch))
