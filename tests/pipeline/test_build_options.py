"""--form, --tune and the builder's settings, as far as they go without a GPU."""

import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.engine import machine
from paddle2trt.pipeline.report import Options
from paddle2trt.pipeline.tuning import variants
from paddle2trt.tools.cli import main


def test_settings_reach_the_builder_and_the_report(detector, tmp_path):
    flags = ["--optimization-level", "1", "--workspace-mib", "512", "--form", "native_nms=sorted"]
    assert main(["convert", str(detector), "-o", str(tmp_path), "--target", "rtx", "--no-check", *flags]) == 0
    options = pipeline.build(tmp_path, optimization_level=0).options
    assert (options.optimization_level, options.workspace_mib) == (0, 512)
    assert options.forms == {"native_nms": "sorted"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forms": {"native_nms": "quick"}}, r"native_nms=counted\|sorted"),
        ({"optimization_level": 6}, "optimization_level"),
        ({"optimization_level": 2, "target": "trt8.5"}, "trt8.5 has no optimization levels"),
        ({"timing_cache": "timings", "target": "trt8.5"}, "cannot read a saved timing cache"),
        ({"timing_cache": ".", "target": "trt10"}, "Name a file"),
        ({"tune": True, "check": False}, "--tune times checked engines"),
    ],
)
def test_bad_settings(options, message, detector, tmp_path):
    with pytest.raises(pipeline.BadInputError, match=message):
        pipeline.convert(detector, tmp_path, **{"target": "rtx"} | options)


@pytest.mark.skipif(machine.gpu() is not None, reason="this machine has a GPU")
def test_tuning_needs_a_gpu(detector, tmp_path):
    with pytest.raises(pipeline.BadInputError, match="no GPU"):
        pipeline.convert(detector, tmp_path, tune=True)


def test_tuning_keeps_what_the_user_chose():
    forms = {"temporal_shift": "slices", "patch_embedding": "convolution"}
    ((name, options),) = variants(Options(target="trt10", nms="native", forms=forms))
    assert name == "--form native_nms=sorted"
    assert (options.nms, options.forms) == ("native", forms | {"native_nms": "sorted"})
