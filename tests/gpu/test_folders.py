"""Converted folders, as real engines: those that `pytest --save-folders` or tests/gpu/prepare.py wrote."""

import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.agreement import compare_outputs
from paddle2trt.pipeline.check import tolerance_for
from tests.support.harness import assert_same, saved_cases


def pytest_generate_tests(metafunc):
    home = metafunc.config.getoption("--folders")
    found = (
        [pytest.param(path.parent, id=path.parent.name) for path in sorted(home.glob("*/report.json"))]
        if home
        else []
    )
    metafunc.parametrize(
        "folder", found or [pytest.param(None, marks=pytest.mark.skip(reason="no --folders"))]
    )


def test_engine_agrees_with_paddle(folder, tactics):
    report = pipeline.Report.load(folder)
    if report.engine is None:
        report = pipeline.build(folder, tactic_sources=tactics, check=False)
    cases = list(saved_cases(folder))
    assert cases
    for feeds, expected in cases:
        outputs = pipeline.run(folder, feeds, backend="tensorrt").outputs
        if report.reference is None:
            assert_same(outputs, expected)
            continue
        checks, remarks = compare_outputs(expected, outputs, tolerance_for(report), report.cut_offs)
        print(f"{folder.name} {[x.shape for x in feeds.values()]}: {checks[0].detail}")
        assert all(check.agrees for check in checks), checks
        assert not remarks

    if (folder / "retrained").exists():
        report = pipeline.refit(folder, folder / "retrained")
        print(f"{folder.name} refitted: {report.check.outputs[0].detail}")
        assert report.check.backend == "tensorrt"
        assert "refit" in report.seconds
        assert "build" not in report.seconds
