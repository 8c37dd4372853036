"""Ops that read a result whose length depends on the inputs see its real rows only."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from paddle2trt import pipeline
from tests.support.boxes import detections
from tests.support.programs import paddle_module, randn, weight

paddle = paddle_module()
F = paddle.nn.functional

READERS = {
    "arithmetic": lambda rows, index: [
        rows[:, 2:] / 2 + rows[:, 1:2],
        (index * 2).astype("int64"),
        F.relu(rows) > 40,
    ],
    "reductions": lambda rows, index: [
        rows.sum(0),
        rows.mean(),
        rows.min(0),
        (-rows).max(0),
        rows.mean(1),
        rows[:, 1].argmin(),
    ],
    "shape": lambda rows, index: [
        paddle.shape(rows),
        paddle.arange(paddle.shape(rows)[0]),
        paddle.ones_like(rows),
    ],
    "slices": lambda rows, index: [
        rows[-1],
        rows[1:-1],
        rows[::-2],
        rows[:4, 2],
        *paddle.split(rows, [2, 4], 1),
    ],
    "layout": lambda rows, index: [
        rows.T,
        rows.reshape([-1, 2, 3]),
        rows.flatten(),
        rows[None, :, None],
        paddle.stack([rows, rows]),
    ],
    "concat": lambda rows, index: [
        paddle.concat([rows[2:], paddle.ones([2, 6]), rows]),
        paddle.concat([rows, rows], 1),
        paddle.tile(rows, [2, 1]),
    ],
    "pads": lambda rows, index: [
        F.pad(rows, [1, 2, 0, 0], value=7.0),
        F.pad(rows, [0, 0, 1, 2], value=7.0),
        F.pad(rows.T, [1, 2, 0, 0], value=7.0),
    ],
    "one_row_repeated": lambda rows, index: [rows[:1].expand([3, 6]), rows[-1:].expand_as(rows)],
    "assignments": lambda rows, index: [
        paddle.static.setitem(rows * 2, (slice(None), 1), rows[:, 2]),
        paddle.static.setitem(rows * 3, (slice(1, None),), rows[:-1]),
    ],
    "softmax": lambda rows, index: [F.softmax(rows[:, 1]), F.softmax(rows / 50, 1), paddle.cumsum(rows, 0)],
    "products": lambda rows, index: [rows @ weight(randn(6, 3)), rows.T @ rows, rows @ rows.T],
    "gathers": lambda rows, index: [paddle.gather(weight(randn(40, 2)), index), *paddle.topk(-rows[:, 1], 3)],
    "layers": lambda rows, index: [
        F.conv2d(rows.reshape([-1, 1, 2, 3]), weight(randn(2, 1, 2, 2))),
        F.layer_norm(rows, [6]),
    ],
}


def after_nms(reader):
    def build(boxes, scores):
        rows, index, _ = paddle._C_ops.multiclass_nms3(boxes, scores, None, 0.6, 20, 15, 0.4, True, 1.0, -1)
        return reader(rows, index)

    return build


def cases():
    rng = np.random.default_rng(0)
    few, many = detections(rng, 2, 2, 12), detections(rng, 1, 2, 12)
    few["scores"][0] *= 0.7
    return few, many


@pytest.mark.parametrize("reader", READERS)
def test_readers_of_an_nms_result(reader, harness):
    harness.check(after_nms(READERS[reader]), *cases(), dynamic={"boxes": [0], "scores": [0]})


def test_a_reader_that_cannot_skip_the_padding_is_named(harness):
    build = after_nms(lambda rows, index: F.conv2d(rows[None, None], weight(randn(1, 1, 3, 3)), padding=1))
    with pytest.raises(pipeline.NotConvertibleError, match=r"conv2d\.0: Conv reads across an axis"):
        pipeline.convert(harness.save(build, cases()[0]), harness.folder(), target="rtx")


def test_a_pad_in_an_onnx_file_cannot_lengthen_a_padded_axis(tmp_path):
    nodes = [
        helper.make_node("NonZero", ["x"], ["places"]),
        helper.make_node("Transpose", ["places"], ["rows"]),
        helper.make_node("Pad", ["rows", "amounts"], ["y"]),
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [5])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.INT64, [None, 1])
    graph = helper.make_graph(
        nodes, "g", [x], [y], [numpy_helper.from_array(np.array([1, 0, 0, 0]), "amounts")]
    )
    onnx.save(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), tmp_path / "m.onnx"
    )
    with pytest.raises(pipeline.NotConvertibleError, match="Pad cannot change an axis"):
        pipeline.convert(tmp_path / "m.onnx", tmp_path / "out", target="rtx")


def test_a_scatter_by_padded_indices_is_named(harness):
    model = harness.save(
        lambda x: paddle.scatter(x, paddle.nonzero(x[:, 0] > 0)[:, 0], x * 2), {"x": randn(9, 4)}
    )
    with pytest.raises(pipeline.NotConvertibleError, match=r"scatter\.0: ScatterND cannot take a size"):
        pipeline.convert(model, harness.folder(), target="rtx")
