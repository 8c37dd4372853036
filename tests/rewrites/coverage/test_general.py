"""What the general rewrites keep out of a graph, and the settings that a lowering refuses."""

import onnx
import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.errors import NotConvertibleError
from tests.support.harness import node_types
from tests.support.programs import paddle_module, randn

from .cases import CASES
from .feeds import Case

paddle = paddle_module()


def for_oldest(case, harness):
    return pipeline.convert(
        case.save(harness), harness.folder(), target="trt8.5", inputs=case.feeds[0], engine=False
    ).folder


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
