import shlex

import numpy as np
import onnx
import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.comparison.engines import TrialEngines
from paddle2trt.pipeline.comparison.workbench import Workbench
from tests.pipeline.comparison.models import FEEDS as IMAGES
from tests.pipeline.comparison.planting import attribute, plant
from tests.support.programs import paddle_module, randn, save_model, weight

FEEDS = {"x": randn(4, 16)}


def overflowing(x):
    large = paddle_module().nn.functional.relu(x.tanh() @ weight(randn(16, 16)) @ weight(randn(16, 32) * 1e4))
    return large @ weight(randn(32, 8) * 1e-4) @ weight(randn(8, 8))


def cancelling(x):
    offset = weight(np.full(16, 4000, np.float32))
    return ((x @ weight(randn(16, 16) / 8) + offset) - offset).tanh() @ weight(randn(16, 8))


def large_weight(x):
    return (x @ weight(randn(16, 16) * 1e-3)) @ weight(randn(16, 8) * 1e5) @ weight(randn(8, 8))


CASES = {
    overflowing: ("overflow", ["matmul.1", "relu.0", "matmul.2"]),
    cancelling: ("accuracy", ["add.0", "subtract.0"]),
    large_weight: ("accuracy", ["matmul.1"]),
}


def convert(model, folder, target, **options):
    """ONNX Runtime rounds so seldom that the conversion's own check may pass."""
    try:
        return pipeline.convert(
            model, folder, target=target, precision="fp16", inputs=FEEDS, engine=False, **options
        )
    except pipeline.MismatchError as error:
        return error.report


@pytest.mark.parametrize("target", ["trt8.5", "rtx"])
@pytest.mark.parametrize("build", CASES)
def test_located_and_mended(tmp_path, build, target):
    model, (problem, ops) = save_model(tmp_path / "model", build, FEEDS), CASES[build]
    result = pipeline.compare(model, convert(model, tmp_path / "broken", target).folder, locate=True)
    culprit = result.culprit
    assert (result.agrees, culprit.stage, culprit.suspects[0].problem) == (False, "fp16", problem)
    assert (culprit.op, culprit.keep_fp32) == (ops[0], ops)
    assert shlex.split(culprit.option) == ["--keep-fp32", ",".join(ops)]

    by_option = convert(model, tmp_path / "by_option", target, keep_fp32=culprit.keep_fp32)
    by_search = convert(model, tmp_path / "by_search", target, keep_accuracy=True)
    assert by_search.options == by_option.options
    assert (by_search.status, by_search.fp32_nodes) == ("ok", by_option.fp32_nodes)
    assert all(stage.agrees for stage in pipeline.compare(model, by_search.folder).stages[:3])


def test_keep_accuracy_leaves_a_sound_model_alone(classifier, tmp_path):
    report = pipeline.convert(
        classifier, tmp_path, precision="fp16", inputs=IMAGES, engine=False, keep_accuracy=True
    )
    assert report.options.keep_fp32 == []
    assert pipeline.compare(classifier, tmp_path).agrees


@pytest.mark.parametrize("target", ["trt8.5", "rtx"])
def test_a_wrong_node_is_not_put_down_to_fp16(classifier, tmp_path, target):
    pipeline.convert(classifier, tmp_path, target=target, precision="fp16", inputs=IMAGES, engine=False)
    node = plant(tmp_path / "model.onnx", "leaky_relu.0/*", attribute(alpha=0.9))
    culprit = pipeline.compare(classifier, tmp_path, locate=True).culprit
    assert (culprit.stage, culprit.tensor, culprit.option) == ("rewrite", node.output[0], None)


@pytest.mark.parametrize("options", [{}, {"precision": "fp16", "check": False}])
def test_keep_accuracy_needs_fp16_and_the_check(classifier, tmp_path, options):
    with pytest.raises(pipeline.BadInputError, match="--keep-accuracy needs"):
        pipeline.convert(classifier, tmp_path, keep_accuracy=True, **options)


def test_trial_engines_build(tmp_path):
    pytest.importorskip("tensorrt_rtx")
    report = convert(save_model(tmp_path / "model", overflowing, FEEDS), tmp_path / "out", "rtx")
    bench = Workbench(report.folder, report)
    engines = TrialEngines(bench, tmp_path)
    pinned = engines.build_keeping(bench.half, ["relu.0"]).fp32_nodes
    graph = onnx.load(tmp_path / "model.onnx").graph
    types = {x.name: x.type.tensor_type.elem_type for x in graph.value_info}
    computing = {
        x.name.split("/")[0]: (x.name in pinned, types[x.input[0]]) for x in graph.node if x.op_type != "Cast"
    }
    assert (computing["relu.0"], computing["matmul.1"]) == ((True, 1), (False, 10))
    assert engines.build_showing(["relu.0:0/fp16"]).engine
    assert onnx.load(tmp_path / "model.onnx").graph.output[-1].name == "relu.0:0/fp16"
