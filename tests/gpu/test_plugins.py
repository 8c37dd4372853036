"""Each plugin's CPU reference against the real plugin, in the corners where it differs from Paddle too."""

from dataclasses import asdict

import numpy as np
import pytest
from onnx import helper

from paddle2trt.pipeline.engine.builder import Request
from paddle2trt.pipeline.worker import worker_for
from paddle2trt.plugins import batched_nms, efficient_nms
from paddle2trt.plugins.references import REFERENCES
from tests.support.boxes import clustered_boxes, detections


def problem(count=60, classes=4, size=100.0, per_class=False, shift=0.0):
    rng = np.random.default_rng(0)
    scores = detections(rng, 2, classes, count)["scores"].transpose(0, 2, 1) + np.float32(shift)
    boxes = clustered_boxes(rng, 2, count, classes if per_class else 1, size=size)
    boxes[:, :3] = boxes[:, :3, :, ::-1]
    boxes[:, 3:6, :, 2] = boxes[:, 3:6, :, 0]
    scores[0, 7, 1] = 0.5
    return boxes, np.ascontiguousarray(scores)


def batched(**changes):
    usual = {
        "numClasses": 4,
        "topK": 40,
        "keepTopK": 30,
        "scoreThreshold": 0.5,
        "iouThreshold": 0.45,
        "clipBoxes": 0,
    }
    return asdict(batched_nms.Fields(**usual | changes))


def efficient(**changes):
    return asdict(
        efficient_nms.Fields(
            **{"score_threshold": 0.5, "iou_threshold": 0.45, "max_output_boxes": 200} | changes
        )
    )


BATCHED = {
    "plain": (problem(), batched()),
    "few_rows": (problem(), batched(scoreThreshold=0.97)),
    "clipped": (problem(size=1.3), batched(clipBoxes=1, backgroundLabelId=2)),
    "tiny_pixel_boxes": (problem(size=1.0), batched(isNormalized=0, iouThreshold=0.4)),
    "pixel_boxes": (problem(size=30.0), batched(isNormalized=0)),
    "boxes_per_class": (problem(per_class=True), batched(shareLocation=0, topK=12, keepTopK=12)),
}
EFFICIENT = {
    "plain": (problem(), efficient()),
    "background": (problem(), efficient(background_class=1, max_output_boxes=9)),
    "boxes_per_class": (problem(per_class=True), efficient()),
    "low_threshold": (problem(), efficient(score_threshold=0.001)),
    "past_its_cap": (problem(count=2000), efficient(score_threshold=0.1, max_output_boxes=1000)),
}
CASES = {
    f"{plugin}-{name}": (plugin, *case)
    for plugin in (batched_nms.DYNAMIC, batched_nms.STATIC)
    for name, case in BATCHED.items()
}
CASES |= {f"{efficient_nms.NAME}-{name}": (efficient_nms.NAME, *case) for name, case in EFFICIENT.items()}


@pytest.mark.parametrize("case", CASES)
def test_reference_is_faithful(case, target, tactics, tmp_path):
    plugin, (boxes, scores), fields = CASES[case]
    if plugin not in target.plugins:
        pytest.skip(f"{target.name} has no {plugin}")
    feeds = {"boxes": boxes, "scores": scores}
    expected = dict(
        zip(("counts", "out_boxes", "out_scores", "classes"), REFERENCES[plugin](boxes, scores, **fields))
    )
    inputs, outputs = (
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in each.items()
        ]
        for each in (feeds, expected)
    )
    graph = helper.make_graph(
        [helper.make_node(plugin, list(feeds), list(expected), **fields)], "plugin", inputs, outputs
    )
    model, engine = tmp_path / "model.onnx", tmp_path / "model.engine"
    model.write_bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()
    )
    profile = {name: [x.shape] * 3 for name, x in feeds.items()}
    worker = worker_for(target.module)
    worker.call("engine.builder:build", Request(target, model, engine, profile, tactic_sources=tactics))
    actual = worker.call("engine.runtime:run_once", engine, target.module, feeds)
    assert expected["counts"].any()
    for name, wanted in expected.items():
        np.testing.assert_array_equal(actual[name], wanted, name)
