"""The corpus's whole models: each builds an engine, and agrees with Paddle at batch 2 and at batch 1."""

import numpy as np
import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.agreement import compare_outputs
from paddle2trt.pipeline.check import tolerance_for
from tests.support.harness import shared_cases


def assert_agrees(report, feeds, expected):
    outputs = pipeline.run(report.folder, feeds).outputs
    assert [x.dtype for x in outputs] == [x.dtype for x in expected]
    checks, remarks = compare_outputs(expected, outputs, tolerance_for(report), report.cut_offs)
    assert all(check.agrees for check in checks), checks
    assert not remarks


@pytest.mark.parametrize("model", shared_cases("models"))
def test_model(model, tmp_path):
    both = dict(np.load(model / "inputs.npz"))
    first = {name: array[:1] for name, array in both.items()}
    report = pipeline.convert(model, tmp_path, target="rtx", inputs=both)
    assert (tmp_path / "model.engine").stat().st_size
    assert_agrees(report, both, list(np.load(model / "expected.npz").values()))
    if report.inputs[0].min[0] == 2:
        assert "one batch size" in report.remarks[0]
        report = pipeline.convert(model, tmp_path, target="rtx", inputs=first, engine=False, check=False)
    assert_agrees(report, first, list(np.load(model / "expected_b1.npz").values()))
