import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from paddle2trt import pipeline
from tests.support.harness import node_types
from tests.support.programs import legacy_op, paddle_module, randn, save_model, weight

paddle = paddle_module()
F = paddle.nn.functional


def result_types(folder):
    """The element type that each node gives, by the node's name."""
    graph = onnx.load(folder / "model.onnx").graph
    types = {x.name: x.type.tensor_type.elem_type for x in [*graph.value_info, *graph.output]}
    return {node.name: types[node.output[0]] for node in graph.node if node.op_type != "Cast"}


def classifier(x):
    hidden = F.relu(F.conv2d(x, weight(randn(8, 3, 3, 3) / 5), weight(randn(8) / 5)))
    hidden = F.relu(F.conv2d_transpose(hidden, weight(randn(8, 6, 2, 2) / 3)))
    return F.softmax(paddle.matmul(F.adaptive_max_pool2d(hidden, 1).flatten(1), weight(randn(6, 5) / 3)))


@pytest.mark.parametrize("target", ["rtx", "trt11"])
def test_strongly_typed_fp16_casts_all_but_the_boxes(target, detector, tmp_path):
    report = pipeline.convert(
        detector, tmp_path, target=target, precision="fp16", inputs=detector / "inputs.npz"
    )
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    types = result_types(tmp_path)
    assert {kind for name, kind in types.items() if name.split("/")[-1].startswith("Conv")} == {
        TensorProto.FLOAT16
    }
    assert TensorProto.FLOAT16 not in {
        kind for name, kind in types.items() if name.startswith(("multiclass_nms3", "divide", "softplus"))
    }
    assert report.check.agrees
    assert (report.engine is not None) == (target == "rtx")


def test_weakly_typed_fp16_lists_the_nodes_that_stay(detector, tmp_path):
    report = pipeline.convert(detector, tmp_path, target="trt8.5", precision="fp16", engine=False)
    assert TensorProto.FLOAT16 not in result_types(tmp_path).values()
    kinds = {name.split(".")[0] for name in report.fp32_nodes}
    assert {"multiclass_nms3", "divide", "sigmoid"} <= kinds
    assert not kinds & {"conv2d", "silu"}


def test_users_keep_nodes_in_fp32_by_pattern(harness):
    model = harness.save(classifier, {"x": randn(2, 3, 8, 8)})
    report = pipeline.convert(
        model, harness.folder(), target="rtx", precision="fp16", keep_fp32=["soft*", "MatMul"]
    )
    wide = {
        name.split(".")[0] for name, kind in result_types(report.folder).items() if kind == TensorProto.FLOAT
    }
    assert wide == {"softmax", "matmul"}
    with pytest.raises(pipeline.BadInputError, match="nothing"):
        pipeline.convert(model, harness.folder(), target="rtx", precision="fp16", keep_fp32=["sofmax"])


@pytest.mark.parametrize("target", ["rtx", "trt8.5"])
def test_infinities_stay_finite_in_fp16(target, harness):
    def build(x, mask):
        return F.softmax(paddle.where(mask > 0, x, paddle.full_like(x, -np.inf))), F.softmax(
            x + (1 - mask) * -1e9
        )

    feeds = {"x": randn(2, 5), "mask": np.float32([[1, 1, 0, 0, 1], [0, 1, 1, 1, 1]])}
    report = pipeline.convert(
        harness.save(build, feeds), harness.folder(), target=target, precision="fp16", inputs=feeds
    )
    constants = [numpy_helper.to_array(x) for x in onnx.load(report.folder / "model.onnx").graph.initializer]
    assert 30_000 < max(abs(x.astype(float)).max() for x in constants) <= 65504


@pytest.mark.parametrize("calibrator", ["minmax", "entropy", "percentile"])
def test_calibration_gives_qdq_form(calibrator, harness, tmp_path):
    feeds = {"x": randn(2, 3, 8, 8)}
    np.savez(tmp_path / "data.npz", x=np.concatenate([feeds["x"], randn(14, 3, 8, 8)]))
    model = harness.save(classifier, feeds, {"x": [0]})
    options = {"precision": "int8", "calibration": tmp_path, "calibrator": calibrator}
    report = pipeline.convert(model, harness.folder(), target="rtx", inputs=feeds, **options)
    assert node_types(report.folder)["QuantizeLinear"] == node_types(report.folder)["DequantizeLinear"] == 6
    assert report.engine
    if calibrator == "minmax":
        assert report.activation_ranges["x"] == abs(np.load(tmp_path / "data.npz")["x"]).max()


def test_calibration_of_a_detector_leaves_its_plugin_alone(detector, tmp_path):
    inputs = detector / "inputs.npz"
    report = pipeline.convert(
        detector, tmp_path, target="trt8.5", precision="int8", calibration=inputs, inputs=inputs, check=False
    )
    assert len(report.activation_ranges) == 4
    assert node_types(tmp_path)["BatchedNMSDynamic_TRT"] == 1


def test_int8_without_data_is_refused(detector, tmp_path):
    with pytest.raises(pipeline.BadInputError, match="--calibration"):
        pipeline.convert(detector, tmp_path, target="rtx", precision="int8")


@pytest.mark.parametrize(("bits", "round_type", "nodes"), [(8, 0, 2), (8, 1, 2), (4, 0, 0)])
def test_paddles_own_quantization(bits, round_type, nodes, harness):
    top = 2 ** (bits - 1) - 1

    def through(kind, x, scale, axis=-1, observer=False):
        inputs = {"X": x, "Scale": weight(scale), "ZeroPoint": weight(scale * 0)}
        attrs = {"bit_length": bits, "round_type": round_type, "qmax": top, "qmin": -top - 1, "is_test": True}
        return legacy_op(kind, inputs, {"Y": "float32"}, quant_axis=axis, only_observer=observer, **attrs)[0]

    def build(x):
        steps = through("quantize_linear", x, np.float32([1.5]))
        filters = through(
            "dequantize_linear",
            weight((randn(4, 3, 1, 1) * top / 3).round().clip(-top, top)),
            abs(randn(4)),
            0,
        )
        out = F.conv2d(through("dequantize_linear", steps, np.float32([1.5])), filters)
        return through(
            "dequantize_linear",
            through("quantize_linear", out, np.float32([0.1]), observer=True),
            np.float32([0.1]),
            observer=True,
        )

    report = harness.check(build, {"x": randn(2, 3, 4, 4)}, legacy=True)
    assert (
        node_types(report.folder)["QuantizeLinear"] == node_types(report.folder)["DequantizeLinear"] == nodes
    )


@pytest.mark.parametrize("target", ["rtx", "trt8.5"])
def test_fp16_rounding_errors_cancel_on_a_flat_image(target, harness):
    filters = randn(32, 3, 3, 3)
    filters[:, :, 1, 1] = 0
    model = harness.save(lambda x: F.conv2d(x, weight(filters)), {"x": randn(1, 3, 5, 5)})
    report = pipeline.convert(model, harness.folder(), target=target, precision="fp16", engine=False)
    (stored,) = map(numpy_helper.to_array, onnx.load(report.folder / "model.onnx").graph.initializer)
    ours, nearest = (abs((x - filters).sum((2, 3))).mean() for x in (stored, filters.astype(np.float16)))
    assert ours < nearest / 5
    assert (stored == stored.astype(np.float16)).all()
    assert not stored[:, :, 1, 1].any()


def test_fp16_leaves_a_range_of_floats_in_fp32(harness):
    def build(x):
        return x + paddle.arange(0, paddle.shape(x)[0].astype("float32"), 1.0, dtype="float32")

    model = harness.save(build, {"x": randn(9)}, {"x": [0]})
    report = pipeline.convert(model, harness.folder(), target="rtx", precision="fp16", inputs={"x": randn(9)})
    assert report.engine is not None


@pytest.mark.parametrize(("target", "quantized"), [("trt8.5", 2), ("trt10", 3)])
def test_int8_leaves_out_what_the_target_gets_wrong(target, quantized, harness):
    def build(x):
        x = F.relu(F.conv2d(x, weight(randn(4, 3, 1, 1))))
        x = F.relu(F.conv2d(x, weight(randn(4, 1, 3, 3)), groups=4))
        return F.conv2d(F.avg_pool2d(x, 2), weight(randn(5, 4, 1, 1)))

    feeds = {"x": randn(2, 3, 8, 8)}
    options = {"precision": "int8", "inputs": feeds, "calibration": feeds, "engine": False}
    report = pipeline.convert(harness.save(build, feeds), harness.folder(), target=target, **options)
    assert node_types(report.folder)["QuantizeLinear"] == 2 * quantized


def test_fp16_filters_are_rounded_so_that_a_flat_image_barely_changes(tmp_path):
    filters, feeds = randn(64, 8, 3, 3), {"x": np.ones((1, 8, 3, 3), np.float32)}
    filters[:, :, 0, 0] = 0
    model = save_model(tmp_path / "model", lambda x: F.conv2d(x, weight(filters)), feeds)
    report = pipeline.convert(
        model, tmp_path / "out", target="trt8.5", precision="fp16", inputs=feeds, engine=False
    )
    (rounded,) = map(numpy_helper.to_array, onnx.load(report.folder / "model.onnx").graph.initializer)
    assert (rounded == rounded.astype(np.float16)).all()
    assert not rounded[:, :, 0, 0].any()

    exact = np.load(report.folder / "expected.npz")["out0"].ravel()
    plain = filters.astype(np.float16).sum((1, 2, 3), np.float64)
    ours = pipeline.run(report.folder, feeds).outputs[0].ravel()
    assert abs(ours - exact).mean() < abs(plain - exact).mean() / 3
