"""Every lowering's test: it agrees with Paddle, a second sweep changes nothing, and TensorRT builds it."""

import itertools
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline import lowering
from paddle2trt.pipeline.arrays import numbered, read_arrays, write_arrays
from paddle2trt.pipeline.cpu import CpuRunner
from paddle2trt.pipeline.export.edits import Edits
from paddle2trt.pipeline.export.paddle_model import PaddleModel
from paddle2trt.pipeline.export.summary import Subject
from paddle2trt.pipeline.onnx_files import read_graph
from paddle2trt.pipeline.source import find_source
from paddle2trt.rewrites.order import REWRITES

from .programs import save_model

SHARED = Path(__file__).parents[3] / "shared"
ONE_OP_ERROR = 1e-4


def shared_cases(kind):
    found = [pytest.param(path, id=path.name) for path in sorted((SHARED / kind).glob("*"))]
    return found or [pytest.param(None, marks=pytest.mark.skip(reason=f"the corpus is not in {SHARED}"))]


def assert_same(actual, expected):
    """The bound for one op: same shapes, types and order; floats within 1e-4 of the largest magnitude."""
    assert [(x.shape, x.dtype) for x in actual] == [(x.shape, x.dtype) for x in expected]
    for got, want in zip(actual, expected):
        if want.dtype.kind == "f":
            bound = ONE_OP_ERROR * np.abs(want[np.isfinite(want)]).max(initial=0)
            np.testing.assert_allclose(got, want, rtol=0, atol=bound)
        else:
            np.testing.assert_array_equal(got, want)


def paddle_outputs(model, feeds):
    return PaddleModel(Subject(find_source(model), Edits())).predict(feeds)[0]


def node_types(folder, file="model.onnx"):
    return Counter(node.op_type for node in onnx.load(Path(folder) / file).graph.node)


class Harness:
    def __init__(self, folder, name, keep):
        self._folder, self._keep, self._numbers = folder, keep, itertools.count()
        self._name = re.sub(r"\W+", "_", name.partition("::")[2]).strip("_").removeprefix("test_")

    def folder(self):
        return self._folder / str(next(self._numbers))

    def save(self, build, feeds, dynamic=None, legacy=False):
        return save_model(self.folder(), build, feeds, dynamic, legacy)

    def check(self, build, feeds, *more, dynamic=None, legacy=False, **options):
        """Save a model, and give it the whole test on each set of feeds. Gives the rtx report."""
        return self.check_model(self.save(build, feeds, dynamic, legacy), feeds, *more, **options)

    def check_model(self, model, *cases, expected=None, engine=True, **options):
        """One conversion serves all cases: its shapes range over theirs."""
        expected = expected or [paddle_outputs(model, feeds) for feeds in cases]
        if len(cases) > 1:
            options.setdefault("shapes", ranges_of(cases))
        reports = {}
        for target in ("trt8.5", "rtx"):
            report = reports[target] = pipeline.convert(
                model,
                self.folder(),
                target=target,
                inputs=cases[0],
                engine=engine and target == "rtx",
                check=False,
                **options,
            )
            onnx.checker.check_model(report.folder / "model.onnx", full_check=True)
            for feeds, wanted in zip(cases, expected):
                assert_same(pipeline.run(report.folder, feeds).outputs, wanted)
            _assert_settled(report)
        assert (report.folder / "model.engine").exists() == engine
        exported = CpuRunner(onnx.load(report.folder / "exported.onnx").graph)
        for feeds, wanted in zip(cases, expected):
            assert_same([np.asarray(x) for x in exported(feeds).values()], wanted)
        self.keep(reports["trt8.5"], cases, expected)
        return report

    def keep(self, report, cases, expected):
        if self._keep:
            home = shutil.copytree(
                report.folder, self._keep / f"{self._name}_{report.folder.name}", dirs_exist_ok=True
            )
            save_cases(home, cases, expected)


def save_cases(folder, cases, expected):
    (folder / "exported.onnx").unlink()
    for n, (feeds, wanted) in enumerate(zip(cases, expected)):
        write_arrays(folder / f"case{n}_inputs.npz", feeds)
        write_arrays(folder / f"case{n}_expected.npz", numbered(wanted))


def saved_cases(folder):
    """The inputs and expected outputs that `save_cases` wrote."""
    for path in sorted(folder.glob("case*_inputs.npz")):
        yield (
            read_arrays(path),
            list(read_arrays(path.with_name(path.name.replace("inputs", "expected"))).values()),
        )


def ranges_of(cases):
    shapes = {name: np.array([case[name].shape for case in cases]) for name, x in cases[0].items() if x.ndim}
    return {name: (each.min(axis=0), each[0], each.max(axis=0)) for name, each in shapes.items()}


def _assert_settled(report):
    graph = read_graph(report.folder / "model.onnx")
    again = lowering.rewrite(graph, REWRITES, report.options, report.inputs)
    assert Counter(node.op for node in again.graph.nodes) == Counter(node.op for node in graph.nodes)
