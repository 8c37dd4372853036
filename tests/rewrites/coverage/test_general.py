"""What the general rewrites keep out of a graph, and the settings that a lowering refuses."""

import numpy as np
import onnx
import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.errors import NotConvertibleError
from paddle2trt.pipeline.onnx_files import read_graph
from tests.support.harness import node_types, ranges_of
from tests.support.programs import paddle_module, randn

from .cases import CASES
from .feeds import Case

paddle = paddle_module()


def for_oldest(case, harness):
    options = {"target": "trt8.5", "inputs": case.feeds[0], "shapes": ranges_of(case.feeds), "engine": False}
    return pipeline.convert(case.save(harness), harness.folder(), **options).folder


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("cumsum", "CumSum"),
        ("einsum", "Einsum"),
        ("conv_with_a_computed_filter", "Conv"),
        ("division", "Mod"),
        ("special_numbers", "IsInf"),
    ],
)
def test_the_oldest_target_gets_no_op_that_it_builds_badly(name, kind, harness):
    assert kind not in node_types(for_oldest(CASES[name], harness))


def test_the_oldest_target_moves_no_bools(harness):
    model = onnx.load(for_oldest(CASES["joins"], harness) / "model.onnx")
    bools = {
        x.name
        for x in [*model.graph.value_info, *model.graph.output]
        if x.type.tensor_type.elem_type == onnx.TensorProto.BOOL
    }
    makers = {node.op_type for node in model.graph.node if node.output[0] in bools}
    assert makers and "Concat" not in makers


@pytest.mark.parametrize(
    "case",
    [
        CASES["ranges"],
        Case(lambda image: paddle.nn.functional.interpolate(image, scale_factor=1.7, mode="bilinear")),
    ],
)
def test_the_oldest_target_computes_no_shape_in_floats(case, harness):
    graph = read_graph(for_oldest(case, harness) / "model.onnx")
    pending = [x for node in graph.nodes if node.op in ("Range", "Reshape", "Slice") for x in node.inputs[1:]]
    assert any(x.inputs for x in pending)
    while pending:
        x = pending.pop()
        assert np.dtype(x.dtype).kind != "f"
        pending += [y for maker in x.inputs if maker.op != "Shape" for y in maker.inputs]


def test_no_two_ranges_share_a_table(harness):
    case = Case(lambda x: [paddle.arange(paddle.shape(x)[axis] + n) for axis in (0, 2) for n in (0, 1)])
    graph = read_graph(for_oldest(case, harness) / "model.onnx")
    slices = [node for node in graph.nodes if node.op == "Slice"]
    assert len({node.inputs[0].shape[0] for node in slices}) == len(slices) == 4


def test_a_large_fill_stays_small(harness):
    report = harness.check(lambda x: x + paddle.full([1024, 1024], 0.5), {"x": randn(1024)})
    assert (report.folder / "model.onnx").stat().st_size < 10_000


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda x, count: paddle.sum(x, count), "its axis is computed at run time"),
        (lambda x, ids: paddle.put_along_axis(x, ids, x, 1, "mul"), 'it combines by "mul"'),
    ],
)
def test_a_refusal_gives_its_reason(build, reason, harness):
    with pytest.raises(NotConvertibleError, match=reason):
        for_oldest(Case(build, fixed=True), harness)
