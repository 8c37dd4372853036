"""--tune and the timing cache. The model is an ONNX file with a Paddle op, so that this needs no Paddle."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from paddle2trt import pipeline
from tests.support.boxes import detections
from tests.support.harness import node_types


@pytest.fixture
def convert(tmp_path, tactics):
    feeds = detections(np.random.default_rng(0), 1, 20, 2000)
    feeds["scores"] **= 100
    limits = {"score_threshold": 0.1, "nms_top_k": 1000, "keep_top_k": 100, "nms_threshold": 0.5}
    rest = {"normalized": 1, "nms_eta": 1.0, "background_label": -1}
    outputs = {
        "rows": (TensorProto.FLOAT, [None, 6]),
        "index": (TensorProto.INT32, [None, 1]),
        "counts": (TensorProto.INT32, [1]),
    }
    node = helper.make_node("multiclass_nms3", [*feeds, ""], list(outputs), domain="paddle", **limits, **rest)
    graph = helper.make_graph(
        [node],
        "nms",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, x.shape) for name, x in feeds.items()],
        [helper.make_tensor_value_info(name, *kind) for name, kind in outputs.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("paddle", 1)]
    model = tmp_path / "nms.onnx"
    model.write_bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
    return lambda **options: pipeline.convert(
        model, tmp_path / "out", inputs=feeds, tactic_sources=tactics, **options
    )


def test_tune_keeps_the_fastest_variant_that_agrees(convert):
    report = convert(tune=True)
    print(report.tuning)
    assert len(report.tuning) >= 2
    assert all(isinstance(ms, float) for ms in report.tuning.values())
    flags = ["--nms native"] * (report.options.nms == "native")
    flags += [f"--form {name}={form}" for name, form in report.options.forms.items()]
    assert report.tuning[" ".join(flags) or "default"] <= min(report.tuning.values()) / 0.98
    assert report.check.backend == "tensorrt"
    assert report.check.agrees
    kept = node_types(report.folder)
    assert not list(report.folder.glob("variant*"))
    again = convert(nms=report.options.nms, forms=report.options.forms, engine=False, check=False)
    assert node_types(again.folder) == kept


def test_a_timing_cache_is_written_and_read(convert, target, tmp_path):
    if not target.timing_cache_files:
        pytest.skip(f"{target.name} cannot read a saved timing cache")
    cache = tmp_path / "timings"
    convert(timing_cache=cache)
    assert cache.stat().st_size
    assert convert(timing_cache=cache).check.agrees
    cache.write_text("notes")
    with pytest.raises(pipeline.BadInputError, match="not a timing cache"):
        convert(timing_cache=cache)
    assert cache.read_text() == "notes"
