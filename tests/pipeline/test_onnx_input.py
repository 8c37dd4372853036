"""Files that the stock paddle2onnx wrote."""

import subprocess
import sys

import numpy as np
import pytest

from paddle2trt import pipeline
from tests.support.boxes import detections
from tests.support.harness import assert_same, node_types, paddle_outputs
from tests.support.programs import paddle_module, randn, weight

paddle = paddle_module()
F = paddle.nn.functional


def stock_export(model, opset=13):
    """In a process of its own, since it can abort."""
    weights = str(model / "model.pdiparams") if (model / "model.pdiparams").exists() else ""
    arguments = (str(model / "model.json"), weights, str(model / "stock.onnx"), opset)
    code = f"import paddle2onnx; paddle2onnx.export(*{arguments!r}, optimize_tool='None')"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, timeout=300)
    return model / "stock.onnx"


@pytest.mark.parametrize(
    ("normalized", "background", "keep"), [(True, -1, 15), (False, 0, -1), (True, 2, 15)]
)
def test_its_nms_becomes_ours_and_gains_batches(normalized, background, keep, harness):
    def build(boxes, scores):
        return paddle._C_ops.multiclass_nms3(
            boxes, scores, None, 0.3, 20, keep, 0.45, normalized, 1.0, background
        )

    feeds = detections(np.random.default_rng(0), 3, 3, 24)
    model = harness.save(build, feeds, {"boxes": [0], "scores": [0]})
    report = harness.check_model(stock_export(model), feeds, expected=[paddle_outputs(model, feeds)])
    assert node_types(report.folder, "exported.onnx") == {"multiclass_nms3": 1}


def test_a_whole_detector(harness):
    def build(image, boxes):
        scores = F.sigmoid(F.conv2d(image, weight(randn(3, 2, 1, 1)))).flatten(2)
        rows, _, counts = paddle._C_ops.multiclass_nms3(
            boxes * 2, scores, None, 0.3, 20, 15, 0.45, True, 1.0, -1
        )
        return paddle.concat([rows[:, :2], rows[:, 2:] / 2], axis=1), counts

    feeds = {"image": randn(2, 2, 4, 6), "boxes": detections(np.random.default_rng(0), 2, 1, 24)["boxes"]}
    detector = harness.save(build, feeds, {"image": [0], "boxes": [0]})
    stock, first = stock_export(detector, 11), {name: array[:1] for name, array in feeds.items()}
    report = pipeline.convert(stock, harness.folder(), target="trt8.5", inputs=first, engine=False)
    assert report.reference.source == "the ONNX file"
    assert node_types(report.folder)["BatchedNMSDynamic_TRT"] == 1
    report = pipeline.convert(stock, harness.folder(), target="rtx", inputs=feeds)
    assert_same(pipeline.run(report.folder, feeds).outputs, paddle_outputs(detector, feeds))


def test_its_temporal_shift_becomes_ours(harness):
    def build(x):
        shifted = F.conv2d(F.temporal_shift(x, 3, 0.35), weight(randn(4, 10, 1, 1)))
        return F.instance_norm(shifted), paddle.topk(shifted, paddle.shape(x)[3])[0]

    feeds = {"x": randn(6, 10, 2, 3)}
    model = harness.save(build, feeds, {"x": [0]})
    report = harness.check_model(stock_export(model), feeds, expected=[paddle_outputs(model, feeds)])
    assert node_types(report.folder, "exported.onnx")["temporal_shift"] == 1
    assert not node_types(report.folder).keys() & {"Pad", "InstanceNormalization"}
