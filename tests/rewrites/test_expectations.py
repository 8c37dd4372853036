import pytest

from tests.support.harness import node_types
from tests.support.programs import paddle_module, randn, weight

F = paddle_module().nn.functional
CASES = [{"x": randn(batch, 6, 5, 4)} for batch in (2, 1)]


def projection(filter_shape=(1, 6, 1, 1), bias=False, **settings):
    def build(x):
        offset = weight(randn(filter_shape[0])) if bias else None
        return F.conv2d(F.softmax(x, 1), weight(randn(*filter_shape)), offset, **settings)

    return build


@pytest.mark.parametrize("bias", [False, True])
def test_the_mean_of_a_softmax_becomes_a_sum(bias, harness):
    report = harness.check(projection(bias=bias), *CASES, dynamic={"x": [0]}, nms="native")
    assert "Conv" not in node_types(report.folder)


@pytest.mark.parametrize(
    "changes",
    [
        {"stride": 2},
        {"padding": 1},
        {"filter_shape": (2, 6, 1, 1)},
        {"filter_shape": (1, 6, 3, 1)},
        {"filter_shape": (6, 1, 1, 1), "groups": 6},
    ],
)
def test_other_projections_stay(changes, harness):
    assert "Conv" in node_types(harness.check(projection(**changes), CASES[0], nms="native").folder)
