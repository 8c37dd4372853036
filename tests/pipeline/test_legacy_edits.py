"""--outputs and the NMS options on legacy models, with the check."""

import numpy as np
import pytest

from paddle2trt import pipeline
from tests.support.harness import SHARED, assert_same, paddle_outputs
from tests.support.programs import legacy_op, paddle_module, randn

paddle_module()


def convert(model, harness, **options):
    report = pipeline.convert(model, harness.folder(), target="rtx", engine=False, **options)
    assert report.check.agrees
    return list(np.load(report.folder / "expected.npz").values())


def corpus_model(name):
    if not (model := SHARED / "models" / name).is_dir():
        pytest.skip(f"the corpus is not in {SHARED}")
    return model, {name: x[:1] for name, x in np.load(model / "inputs.npz").items()}


def test_a_cut_may_leave_a_feed_unread(harness):
    feeds = {"a": randn(2, 3), "b": randn(2, 3, seed=1), "c": randn(2, 3, seed=2)}
    model = harness.save(
        lambda a, b, c: legacy_op("tanh", {"X": b}, {"Out": "float32"})[0] * a + c, feeds, legacy=True
    )
    assert_same(convert(model, harness, outputs=["tanh.0"], inputs=feeds), [np.tanh(feeds["b"])])


@pytest.mark.parametrize("name", ["yolov3_mbv1_legacy", "faster_rcnn_fpn_legacy"])
def test_the_nms_of_a_detector_can_be_dropped_or_changed(name, harness):
    model, feeds = corpus_model(name)
    if not name.startswith("faster_rcnn"):  # its rows are proposals, and near-ties decide their order
        assert convert(model, harness, nms="none", inputs=feeds)[0].shape[-1] == 4
    rows, counts = convert(model, harness, keep_top_k=3, inputs=feeds)
    assert counts.tolist() == [3]
    assert_same([np.sort(rows[:, 1])], [np.sort(paddle_outputs(model, feeds)[0][:, 1])[-3:]])


def test_a_quantized_model_can_be_cut(harness):
    model, feeds = corpus_model("mobilenet_qat_legacy")
    outputs = convert(model, harness, outputs=["batch_norm_.0", "softmax.0"], inputs=feeds)
    assert_same(outputs[1:], paddle_outputs(model, feeds))
    assert_same(convert(model, harness, outputs=["batch_norm_.0"], inputs=feeds), outputs[:1])
