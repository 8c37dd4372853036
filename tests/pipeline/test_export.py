import json

import numpy as np
import onnx
import psutil
import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.export import paddle_model
from paddle2trt.pipeline.export.edits import Edits
from paddle2trt.pipeline.export.summary import Subject
from paddle2trt.pipeline.source import find_source
from paddle2trt.pipeline.worker import worker_for
from tests.support.harness import assert_same, node_types, paddle_outputs
from tests.support.programs import legacy_op, paddle_module, randn, weight

paddle = paddle_module()
F = paddle.nn.functional
FEEDS = {"x": randn(2, 4, 4)}


def convert(model, harness, **options):
    return pipeline.convert(model, harness.folder(), **{"target": "rtx", "engine": False} | options)


def test_hard_ops_stay_whole_and_weights_keep_their_names(detector, harness):
    folder = convert(detector, harness).folder
    exported, lowered = (onnx.load(folder / name).graph for name in ("exported.onnx", "model.onnx"))
    (nms,) = (node for node in exported.node if (node.domain, node.op_type) == ("paddle", "multiclass_nms3"))
    assert next(a.i for a in nms.attribute if a.name == "keep_top_k") == 50
    assert [x.name for x in lowered.input] == ["image", "scale_factor"]
    filters = {x.name for x in exported.initializer if len(x.dims) == 4}
    assert len(filters) == 5
    assert filters <= {x.name for x in lowered.initializer}


def test_float64_attributes_survive_the_stock_exporter(harness):
    harness.check(lambda x: F.leaky_relu(x, 0.3), FEEDS)


def test_a_list_of_sizes_that_mixes_numbers_and_tensors(harness):
    def build(x):
        return paddle.reshape(x, [paddle.shape(x)[0], 2, paddle.shape(x)[1:2] * 2])

    harness.check(build, FEEDS, {"x": randn(3, 5, 4)}, dynamic={"x": [0, 1]}, legacy=True)


def test_unsupported_ops_are_all_named_at_once(harness):
    model = harness.save(lambda x: paddle.linalg.det(paddle.lgamma(paddle.digamma(x))), FEEDS)
    with pytest.raises(pipeline.NotConvertibleError, match=r"det.*digamma.*lgamma"):
        convert(model, harness)
    assert len(pipeline.inspect(model).blockers) == 3


def test_an_abort_of_the_exporter_names_the_op(harness):
    model = harness.save(lambda x: paddle.tanh(F.leaky_relu(paddle.sin(x))), FEEDS)
    program = json.loads((model / "model.json").read_text())
    next(op for op in program["program"]["regions"][0]["blocks"][0]["ops"] if op["#"] == "1.tanh")["I"] = []
    (model / "model.json").write_text(json.dumps(program))
    with pytest.raises(pipeline.NotConvertibleError, match=r"paddle2onnx failed on tanh\.0"):
        convert(model, harness)


def test_an_export_that_stalls_is_ended(harness, monkeypatch):
    model = harness.save(lambda x: x + weight(randn(4)), FEEDS)
    opened = paddle_model.PaddleModel(Subject(find_source(model), Edits()))
    monkeypatch.setattr(paddle_model, "EXPORT_SECONDS", 1)
    psutil.Process(worker_for("paddle").pid).suspend()
    with pytest.raises(pipeline.NotConvertibleError, match="stalled: it was still running after 1 seconds"):
        opened.export((), model / "exported.onnx")


def test_a_fetched_tensor_is_declared_under_its_own_name(harness):
    model = harness.save(lambda x: [y := paddle.tanh(x), paddle.sin(y)], FEEDS)
    graph = onnx.load(convert(model, harness, check=False).folder / "exported.onnx").graph
    declared = {x.name: x.type for x in graph.value_info}
    assert len(declared) == len(graph.value_info)
    assert [declared["tanh.0:0"], declared["sin.0:0"]] == [x.type for x in graph.output]


def test_triton_without_an_engine_is_refused_before_any_work(tmp_path):
    with pytest.raises(pipeline.BadInputError, match="--triton needs an engine"):
        pipeline.convert(tmp_path / "never read", tmp_path / "out", triton=tmp_path / "repo", engine=False)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["", "model.json", "model.pdiparams", "model"])
def test_every_way_to_name_a_model(name, detector):
    assert pipeline.inspect(detector / name).ops


def test_folding_does_not_blow_up_the_file(harness):
    model = harness.save(
        lambda x: x + paddle.tile(weight(randn(1, 1024)), [2048, 1]), {"x": randn(2048, 1024)}
    )
    assert (convert(model, harness).folder / "model.onnx").stat().st_size < 20_000


def test_float64_is_computed_in_float32(harness):
    harness.check(
        lambda x: paddle.exp(x) + weight(randn(4, dtype=np.float64)), {"x": randn(2, 4, dtype=np.float64)}
    )


def test_an_integer_past_32_bits_is_refused_where_int64_is_narrowed(harness):
    model = harness.save(lambda x: x + paddle.to_tensor([2**40]), {"x": np.array([1, 2])})
    assert convert(model, harness).check.agrees
    with pytest.raises(pipeline.NotConvertibleError, match="beyond 32 bits"):
        convert(model, harness, target="trt8.5")


@pytest.mark.parametrize("legacy", [False, True])
def test_outputs_cut_the_graph_before_an_unsupported_op(legacy, harness):
    def build(x):
        inputs = {"X": x, "Y": weight(randn(4, 4))}
        hidden = F.relu(
            legacy_op("matmul_v2", inputs, {"Out": "float32"})[0]
            if legacy
            else paddle.matmul(*inputs.values())
        )
        names.append(hidden.name if legacy else "relu.0")
        return paddle.lgamma(hidden + weight(randn(4)))

    names = []
    model = harness.save(build, FEEDS, legacy=legacy)
    report = convert(model, harness, outputs=[names[0], "matmul.0:0"], inputs=FEEDS)
    product = FEEDS["x"] @ randn(4, 4)
    assert_same(pipeline.run(report.folder, FEEDS).outputs, [product.clip(0), product])
    assert "matmul.0:0" in [x.name for x in pipeline.inspect(model, tensors=True).tensors]
    with pytest.raises(pipeline.BadInputError, match=r"Did you mean matmul\.0"):
        convert(model, harness, outputs=["matmull.0"])


def test_nms_none_stops_before_the_nms(detector, harness):
    report = convert(detector, harness, nms="none", inputs=detector / "inputs.npz", engine=True)
    assert [x.shape for x in pipeline.run(report.folder, detector / "inputs.npz").outputs] == [
        (2, 256, 4),
        (2, 4, 256),
    ]
    assert "TopK" not in node_types(report.folder)


def test_nms_settings_can_be_overridden(detector, harness):
    feeds = dict(np.load(detector / "inputs.npz"))
    rows, _ = paddle_outputs(detector, feeds)
    threshold = float(np.median(rows[:, 1]))
    report = convert(detector, harness, inputs=feeds, score_threshold=threshold)
    assert_same(pipeline.run(report.folder, feeds).outputs[:1], [rows[rows[:, 1] > threshold]])
    report = convert(detector, harness, inputs=feeds, keep_top_k=7, nms_top_k=5, nms_threshold=0.2)
    assert pipeline.run(report.folder, feeds).outputs[1].tolist() == [7, 7]
    with pytest.raises(pipeline.BadInputError, match="has no NMS"):
        convert(harness.save(lambda x: x * 2, FEEDS), harness, score_threshold=0.5)
