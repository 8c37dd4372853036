import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from paddle2trt import pipeline
from paddle2trt.pipeline.arrays import read_arrays
from paddle2trt.pipeline.commands import compare as command
from paddle2trt.pipeline.comparison.locate_engine import first_wrong
from paddle2trt.pipeline.comparison.walk import Walker
from paddle2trt.pipeline.cpu import CpuRunner
from paddle2trt.rewrites import Rewrite
from tests.pipeline.comparison.models import FEEDS, WRONG_GELU, save_classifier
from tests.pipeline.comparison.planting import attribute, constant, copy_of, editing, find, plant, weight


@pytest.fixture
def folder(converted_classifier, tmp_path):
    return copy_of(converted_classifier, tmp_path)


@pytest.fixture
def no_paddle(monkeypatch):
    monkeypatch.setattr(command, "can_run", lambda model: False)


def locate(model, folder, **options):
    return pipeline.compare(model, folder, locate=True, **options).culprit


def test_a_fault_inside_a_lowering_and_its_reproducer(classifier, folder):
    node = plant(folder / "model.onnx", "gelu.0/*/Div", constant(1, lambda x: 3))
    culprit = locate(classifier, folder)
    assert (culprit.tensor, culprit.rewrite, culprit.op_type) == (node.output[0], "gelu", "gelu")
    assert (culprit.op_output, culprit.attributes) == ("gelu.0:0", {"approximate": 0})
    sub_model, home = onnx.load(culprit.reproducer), culprit.reproducer.parent
    onnx.checker.check_model(sub_model)
    assert [x.name for x in sub_model.graph.node] == [node.name]
    (x,) = (inputs := read_arrays(home / "inputs.npz")).values()
    np.testing.assert_allclose(CpuRunner(sub_model.graph)(inputs)[culprit.tensor], x / 3, rtol=1e-6)
    np.testing.assert_allclose(read_arrays(home / "expected.npz")[culprit.tensor], x / 2**0.5, rtol=1e-6)


def test_a_folded_weight_names_the_ops_behind_it(classifier, folder):
    node = plant(folder / "model.onnx", "*/Conv", weight(1, lambda x: -x))
    culprit = locate(classifier, folder)
    assert (culprit.tensor, {culprit.op, *culprit.merged_ops}) == (node.output[0], {"conv2d.0", "add.0"})
    assert culprit.edits == [f"{node.input[1]} has other values"]


def test_the_first_of_two_faults(classifier, folder):
    plant(folder / "model.onnx", "leaky_relu.0/*", attribute(alpha=0.9))
    node = plant(folder / "model.onnx", "conv2d.1/*", weight(1, lambda x: x * 1.01))
    assert locate(classifier, folder).tensor == node.output[0]


def test_a_harmless_edit_is_not_blamed(classifier, folder):
    plant(folder / "model.onnx", "gelu.0/*/Div", constant(1, lambda x: x * (1 + 2e-7)))
    node = plant(folder / "model.onnx", "leaky_relu.0/*", attribute(alpha=0.9))
    assert locate(classifier, folder).tensor == node.output[0]


def test_a_node_that_was_put_in(classifier, folder):
    with editing(folder / "model.onnx") as graph:
        reader = find(graph, "leaky_relu.0/*")
        graph.initializer.append(numpy_helper.from_array(np.float32(2), "two"))
        graph.node.append(helper.make_node("Mul", [reader.input[0], "two"], ["doubled"]))
        reader.input[0] = "doubled"
    culprit = locate(classifier, folder)
    assert (culprit.tensor, culprit.op) == ("doubled", "conv2d.1")


def test_an_edit_that_stops_the_graph(classifier, folder):
    node = plant(folder / "model.onnx", "conv2d.1/*", attribute(group=2))
    result = pipeline.compare(classifier, folder, locate=True)
    assert (result.agrees, result.culprit.tensor) == (False, node.output[0])
    assert "cannot run" in result.culprit.reason


@pytest.mark.parametrize("named", [False, True])
def test_a_wrong_rewrite(classifier, tmp_path, named):
    with pytest.raises(pipeline.MismatchError):
        pipeline.convert(classifier, tmp_path, inputs=FEEDS, rewrites=[WRONG_GELU], engine=False)
    culprit = locate(classifier, tmp_path, rewrites=[WRONG_GELU] * named)
    assert (culprit.stage, culprit.rewrite, culprit.tensor) == ("rewrite", "quick_gelu", "gelu.0:0")


def test_a_wrong_rewrite_of_an_op_without_a_reference(classifier, tmp_path):
    wrong = Rewrite("mine", ("paddle::leaky_relu",), lambda b, op: b.op("Relu", op.inputs[0]), "Relu")
    pipeline.convert(classifier, tmp_path, inputs=FEEDS, rewrites=[wrong], engine=False, check=False)
    result = pipeline.compare(classifier, tmp_path, locate=True)
    assert "no CPU reference" in result.stages[0].not_run
    assert (result.culprit.rewrite, result.culprit.op) == ("mine", "leaky_relu.0")


def test_a_wrong_export_is_named_by_its_first_tensor_in_model_onnx(folder, tmp_path):
    culprit = locate(save_classifier(tmp_path / "retrained", gain=2), folder)
    assert (culprit.stage, culprit.op, culprit.op_output) == ("export", "conv2d.0", "conv2d.0:0")
    assert culprit.tensor == find(onnx.load(folder / "model.onnx").graph, "*/Conv").output[0]


def test_a_wrong_nms_rewrite_is_found_at_its_padded_output(detector, tmp_path):
    def too_eager(b, op):
        if op.attrs["nms_threshold"] == 0.5:
            return b.emit(type(op)(op.type, op.inputs, op.attrs | {"nms_threshold": 0.1}, op.results))

    mine = Rewrite("mine", ("paddle::multiclass_nms3",), too_eager, "NMS")
    pipeline.convert(
        detector, tmp_path, inputs=detector / "inputs.npz", rewrites=[mine], engine=False, check=False
    )
    culprit = locate(detector, tmp_path, inputs=detector / "inputs.npz", rewrites=[mine])
    assert (culprit.rewrite, culprit.op) == ("mine", "multiclass_nms3.0")


def test_an_edited_plugin(detector, tmp_path):
    pipeline.convert(detector, tmp_path, inputs=detector / "inputs.npz", target="trt8.5", nms="batched")
    node = plant(tmp_path / "model.onnx", "*/BatchedNMS*", attribute(iouThreshold=0.1))
    culprit = locate(detector, tmp_path)
    assert (culprit.node, culprit.edits) == (node.name, ["iouThreshold is 0.1, and should be 0.5"])


@pytest.mark.parametrize("file", ["model.onnx", "exported.onnx"])
def test_without_paddle(folder, no_paddle, file):
    assert pipeline.compare("elsewhere", folder).agrees
    node = plant(folder / file, "leaky_relu.0/*", attribute(alpha=0.9))
    result = pipeline.compare("elsewhere", folder, inputs=FEEDS, locate=True)
    assert (result.reference, result.culprit.tensor) == ("the saved outputs of Paddle", node.output[0])


def test_without_paddle_other_inputs_have_no_reference(folder, no_paddle):
    with pytest.raises(pipeline.BadInputError, match="keeps no outputs for seed 1"):
        pipeline.compare("elsewhere", folder, seed=1)


def test_the_reproducer_overwrites_nothing(classifier, folder):
    with pytest.raises(pipeline.BadInputError, match="holds other files"):
        locate(classifier, folder, reproducer=folder)


def test_another_model(detector, folder):
    with pytest.raises(pipeline.BadInputError, match="was not converted from"):
        pipeline.compare(detector, folder)


@pytest.mark.parametrize("wrong", [0, 249, 498, 499])
def test_the_search_that_engines_get_finds_the_first_wrong_tensor(wrong):
    def chain(faulty=None):
        nodes = [
            helper.make_node("Neg" if n == faulty else "Identity", [f"t{n}"], [f"t{n + 1}"])
            for n in range(500)
        ]
        typed = [helper.make_tensor_value_info(f"t{n}", onnx.TensorProto.FLOAT, [1]) for n in range(501)]
        return Walker(helper.make_graph(nodes, "chain", typed[:1], typed[-1:], value_info=typed[1:-1]))

    feeds = {"t0": np.ones(1, np.float32)}
    assert (
        first_wrong(chain(), feeds, lambda names: dict(chain(wrong).values(feeds, names)), 1e-3)
        == f"t{wrong + 1}"
    )
